name: conformance
nodes:
  host: {type: compute}
accounts:
  subject: {node: host, username: "guest{{edition}}"}
