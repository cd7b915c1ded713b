name: conformance
nodes:
  subject: {type: switch}
  host: {type: compute}
infrastructure:
  subject:
    properties: {cidr: "10.21{{edition}}.0.0/24", gateway: "10.21{{edition}}.0.1", internal: true}
  host:
    links: [subject]
    properties: [{subject: "10.21{{edition}}.0.10"}]
