name: conformance
nodes:
  host: {type: compute}
