name: bridged
description: A drill with a workflow and an objective, which the stub backends of RAES admit.

nodes:
  lan: {type: switch}
  web: {type: compute}

infrastructure:
  lan: {properties: {cidr: 10.0.0.0/24, gateway: 10.0.0.1}}
  web: {links: [lan]}

accounts:
  ada: {node: web, username: ada}

content:
  motd: {type: file, target: web, path: /etc/motd, text: before}

# The check also builds what is above this line alone.

entities:
  crew: {role: blue}

propositions:
  declared:
    description: The web host is declared.
    subjects: [nodes.web]
    basis: declared_state
    predicate: {kind: presence, property: node, semantic_ref: "urn:reeve:example:node"}

assertions:
  is-declared: {proposition: declared, role: postcondition}

objectives:
  have-web: {entity: crew, success: {assertions: [is-declared]}}

workflows:
  check:
    start: look
    timeout: 600
    steps:
      look: {type: objective, objective: have-web, on_success: done}
      done: {type: end}
