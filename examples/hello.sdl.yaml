name: hello
description: >-
  Two nodes on one network, with an account, a file and a process. It needs nothing from the host but sh and coreutils.

nodes:
  lan: {type: switch}

  desk:
    type: compute

  clock:
    type: compute
    runtime:
      environment:
        - {name: GREETING, value: "Hello from clock"}
      processes:
        - {name: ticker, user: keeper, command: [sh, /opt/ticker.sh]}
      operational_policy: {restart: always}

infrastructure:
  lan:
    properties: {cidr: 10.10.0.0/24, gateway: 10.10.0.1, internal: true}
  desk:
    links: [lan]
    properties: [{lan: 10.10.0.10}]
  clock:
    links: [lan]
    properties: [{lan: 10.10.0.20}]

accounts:
  ada: {node: desk, username: ada}
  keeper: {node: clock, username: keeper}

content:
  motd:
    type: file
    target: desk
    path: /etc/motd
    text: |
      Welcome to the lab. Change this line and run `reeve up` again.
  ticker:
    type: file
    target: clock
    path: /opt/ticker.sh
    text: |
      while echo "$GREETING at $(date +%T)"; do sleep 5; done
