name: conformance
nodes:
  subject: {type: compute, description: "Edition {{edition}}"}
