# Copies what the program in the directory $1 writes to the container's log, each line led by the name $2.
# Only root can open that log, which is why the program does not write there itself.
label() {
    while IFS= read -r line || [ -n "$line" ]; do printf '%s\t%s\n' "$1" "$line"; done
}
label "$2" <"$1/out" >/proc/1/fd/1 &
label "$2" <"$1/err" >/proc/1/fd/2
wait
