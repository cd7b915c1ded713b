count=$(grep -c -e TODO -e TBD NOTES.md)
if [ "$count" = 0 ]; then status=approved; else status=rejected; fi
printf '{"status": "%s", "summary": "%d lines have a placeholder"}\n' "$status" "$count"
