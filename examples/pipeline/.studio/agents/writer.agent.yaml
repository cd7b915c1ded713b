name: writer
system_prompt: You write release notes in NOTES.md, from the plan and from changes.txt.
tools: [repo_manager.read_file, repo_manager.write_file]
