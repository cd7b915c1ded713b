name: conformance
nodes:
  host: {type: compute}
accounts:
  subject:
    node: host
    username: guest
    auth_method: password
    credential_bindings:
      - credential_id: login
        purpose: primary_authentication
        auth_method: password
        material: {classification: secret_fixture, value: "{{secret}}"}
