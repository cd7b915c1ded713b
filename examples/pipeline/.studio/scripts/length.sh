lines=$(wc -l <NOTES.md) || exit
if [ "$lines" -le 40 ]; then status=approved; else status=rejected; fi
printf '{"status": "%s", "summary": "the notes have %d lines, of at most 40"}\n' "$status" "$lines"
