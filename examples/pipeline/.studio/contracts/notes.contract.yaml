name: notes
schema:
  required_fields: [summary]
expected_outputs:
  files: [NOTES.md]
# Saying that the file was written is not enough.
tool_calls:
  required_tools: [repo_manager.write_file]
