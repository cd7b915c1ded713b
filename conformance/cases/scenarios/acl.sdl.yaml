name: conformance
nodes:
  outside: {type: switch}
  subject: {type: switch}
  visitor: {type: compute}
  host: {type: compute}
infrastructure:
  outside:
    properties: {cidr: 10.220.1.0/24, gateway: 10.220.1.1, internal: true}
  subject:
    properties: {cidr: 10.220.2.0/24, gateway: 10.220.2.1, internal: true}
    acls:
      - {name: closed, direction: in, from_net: outside, protocol: tcp, ports: [7002], action: deny}
      - {name: open, direction: in, from_net: outside, protocol: tcp, ports: [7001, 7002], action: allow}
  visitor: {links: [outside]}
  host:
    links: [subject]
    properties: [{subject: 10.220.2.10}]
