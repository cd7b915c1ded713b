name: conformance
nodes:
  subject: {type: compute, architecture: "{{architecture}}"}
