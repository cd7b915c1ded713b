name: conformance
nodes:
  subject:
    type: compute
    runtime:
      environment:
        - {name: KEY, value: "{{secret}}", value_classification: secret_fixture}
