name: conformance
nodes:
  host: {type: compute}
content:
  subject: {type: file, target: host, path: "/srv/conformance/note-{{edition}}", text: "On the move\n"}
