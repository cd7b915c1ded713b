name: conformance
nodes:
  subject:
    type: compute
    runtime:
      environment:
        - {name: EDITION, value: "number {{edition}}"}
