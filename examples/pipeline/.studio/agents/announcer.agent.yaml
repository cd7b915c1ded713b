name: announcer
system_prompt: You announce a release, in one line, as the field `text`.
tools: []
