name: conformance
nodes:
  subject: {type: compute}
realization:
  scopes:
    - {field_pointer: /nodes/subject/architecture, posture: open}
