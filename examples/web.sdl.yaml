name: web
description: >-
  A visitor fetches a page from a server on another network. A firewall lets the site through and keeps the admin port
  closed. It needs python3 and nft on the host.

variables:
  greeting: {type: string, default: Hello from the server}

nodes:
  office: {type: switch}
  dmz: {type: switch}

  visitor:
    type: compute

  server:
    type: compute
    services:
      - {name: http, port: 8080}
      - {name: admin, port: 9090}
    runtime:
      processes:
        - {name: site, user: www, working_directory: /srv/site, command: [python3, -m, http.server, "8080"]}
        - {name: admin, user: www, working_directory: /srv/site, command: [python3, -m, http.server, "9090"]}
      service_listeners:
        - {service_listener_id: site, service: http, address: 0.0.0.0, port: 8080}
        - {service_listener_id: admin, service: admin, address: 0.0.0.0, port: 9090}
      operational_policy: {restart: always}

infrastructure:
  office:
    properties: {cidr: 10.20.1.0/24, gateway: 10.20.1.1, internal: true}
  dmz:
    properties: {cidr: 10.20.2.0/24, gateway: 10.20.2.1, internal: true}
    acls:
      - {name: site-from-office, direction: in, from_net: office, protocol: tcp, ports: [8080], action: allow}
  visitor:
    links: [office]
    dependencies: [server]
  server:
    links: [dmz]

accounts:
  www: {node: server, username: www}

content:
  page:
    type: file
    target: server
    path: /srv/site/index.html
    text: "${greeting}\n"
  fetch:
    type: file
    target: visitor
    path: /opt/fetch.py
    text: |
      import sys, urllib.request
      try:
          print(urllib.request.urlopen(sys.argv[1], timeout=2).read().decode(), end="")
      except OSError as error:
          sys.exit(f"no answer: {error}")
