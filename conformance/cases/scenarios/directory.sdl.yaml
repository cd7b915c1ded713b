name: conformance
nodes:
  host: {type: compute}
content:
  subject: {type: directory, target: host, destination: "/srv/conformance/room-{{edition}}"}
