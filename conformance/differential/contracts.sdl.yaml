# Planned by RAES in contract_samples.py, for plans and workflow contracts that have something in every field.
name: samples
nodes:
  lan: {type: switch}
  web: {type: vm, os: linux}
infrastructure:
  lan: {properties: {cidr: 10.0.0.0/24, gateway: 10.0.0.1}}
  web: {links: [lan]}
entities:
  team: {role: blue}
propositions:
  there:
    description: The node is declared.
    subjects: [nodes.web]
    basis: declared_state
    predicate: {kind: presence, property: node, semantic_ref: "urn:reeve:sample:node"}
assertions:
  there: {proposition: there, role: postcondition}
objectives:
  stay: {entity: team, success: {assertions: [there]}}
events:
  bell: {}
scripts:
  day: {start_time: 0, end_time: 60, speed: 1, events: {bell: 30}}
workflows:
  main:
    start: check
    timeout: 60
    compensation: {mode: automatic, on: [failed]}
    steps:
      check: {type: objective, objective: stay, on_success: fork, compensate_with: undo}
      fork: {type: parallel, branches: [left, right], join: meet}
      left: {type: call, workflow: undo, on_success: meet}
      right: {type: retry, objective: stay, max_attempts: 2, on_success: meet}
      meet: {type: join, next: done}
      done: {type: end}
  undo:
    start: done
    steps:
      done: {type: end}
