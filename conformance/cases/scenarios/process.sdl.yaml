name: conformance
nodes:
  subject:
    type: compute
    runtime:
      processes:
        - {name: sleeper, command: [/bin/sh, -c, "echo $$ >/tmp/sleeper-{{edition}}; exec sleep 3600"]}
