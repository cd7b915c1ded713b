name: conformance
nodes:
  subject:
    type: compute
    runtime:
      environment:
        - {name: KEY, value: "{{secret}}", value_classification: secret_fixture}
      processes:
        - {name: careless, command: [/bin/sh, -c, 'echo "cannot log in with $KEY" >&2; exit 1']}
      service_listeners:
        - {service_listener_id: never, address: 0.0.0.0, port: 7070}
