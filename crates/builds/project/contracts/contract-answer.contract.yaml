name: contract-answer
schema:
  required_fields: [summary]
