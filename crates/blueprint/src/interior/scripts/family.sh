# A family is a command with all its descendants, however they detach themselves. Each inherits a mark: a value of its
# own for the limit on file locks, which Linux does not enforce and which no process can raise again.

# join MARK. Shells disagree on the limit's letter.
join() {
    ulimit -w "$1" 2>/dev/null || ulimit -x "$1"
    umask 022
    unset PWD OLDPWD SHLVL
}

# is_member MARK PID
is_member() {
    while read -r _ _ kind _ hard _; do
        [ "$kind" = locks ] && { [ "$hard" = "$1" ]; return; }
    done 2>/dev/null <"/proc/$2/limits"
    return 1
}

# signal SIGNAL MARK: signals the family but for the caller, and fails if it has no other member.
signal() {
    none=1
    for process in /proc/[0-9]*; do
        pid=${process#/proc/}
        [ "$pid" != $$ ] && is_member "$2" "$pid" 2>/dev/null && kill "-$1" "$pid" 2>/dev/null && none=0
    done
    return $none
}

# end MARK. A member may fork between a look and its signal, and one that nothing reaps stays in sight.
end() {
    for _ in 1 2 3 4 5; do
        signal KILL "$1" || break
    done
}
