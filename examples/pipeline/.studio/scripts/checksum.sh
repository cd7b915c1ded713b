sum=$(sha256sum <NOTES.md) || exit
printf '{"sha256": "%s"}\n' "${sum%% *}"
