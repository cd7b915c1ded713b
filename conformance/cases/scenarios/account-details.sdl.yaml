name: conformance
nodes:
  host: {type: compute}
accounts:
  subject: {node: host, username: guest, groups: [visitors], home: /srv/guest, shell: /bin/sh}
