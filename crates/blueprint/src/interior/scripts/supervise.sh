# Runs the program in the directory $1 as the calling user, and again as often as the node's restart policy says.
directory=$1
. "$directory/command"
join "$mark"
exec </dev/null >"$directory/out" 2>"$directory/err"
restarts=0 pause=1
while :; do
    read -r began _ </proc/uptime
    echo "$$ running $restarts" >"$directory/state"
    (exec "$@")
    code=$?
    echo "$$ $code $restarts" >"$directory/state"
    read -r policy <"$directory/../policy"
    case $policy:$code in
    Always:* | OnFailure:[1-9]*) ;;
    *) exit ;;
    esac
    # The pause is in tenths of a second. It doubles up to 5 s, and a run of 10 s resets it.
    read -r now _ </proc/uptime
    [ $((${now%.*} - ${began%.*})) -lt 10 ] || pause=1
    sleep $((pause / 10)).$((pause % 10))
    pause=$((pause < 25 ? pause * 2 : 50)) restarts=$((restarts + 1))
    # What the last run left behind may hold its port.
    end "$mark"
done
