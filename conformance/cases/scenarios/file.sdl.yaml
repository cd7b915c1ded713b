name: conformance
nodes:
  host: {type: compute}
content:
  subject: {type: file, target: host, path: /srv/conformance/note, text: "Edition {{edition}}: \"$HOME\" ünïcode\n"}
