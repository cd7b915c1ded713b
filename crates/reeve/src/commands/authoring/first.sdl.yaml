# `reeve run first.sdl.yaml` builds this, runs its workflow, scores it and takes it down.
# `reeve up first.sdl.yaml` only builds it. Look inside with `reeve exec web -- cat /srv/site/draft`.
# After an edit, `reeve up` applies only the change. `reeve down` removes it all.
name: first
description: Two hosts on one network, and a page to publish.

variables:
  greeting: {type: string, default: Hello}  # Set it with --var greeting=Hi

nodes:
  lan: {type: switch}
  web:
    type: compute
    conditions: [page-exists]
  client:
    type: compute

infrastructure:
  lan:
    properties: {cidr: 10.10.0.0/24, gateway: 10.10.0.1, internal: true}
  web:
    links: [lan]
    properties: [{lan: 10.10.0.10}]
  client:
    links: [lan]

accounts:
  ada: {node: client, username: ada}

content:
  draft: {type: file, target: web, path: /srv/site/draft, text: "${greeting} from web\n"}

# The rest says what success is: a probe, what it shows, and a workflow that brings it about.
conditions:
  page-exists: {proposition: published, command: test -s /srv/site/page, interval: 5}

evidence_requirements:
  probe-output:
    source_class: scenario_state
    scope: run
    window: run
    channel: log
    sensitivity: plain
    redaction: none
    integrity: checksum
    retention: run_lifetime
    loss_disclosure: required

propositions:
  published:
    description: The page is in place.
    subjects: [nodes.web]
    basis: observed_state
    predicate: {kind: boolean, property: page, semantic_ref: "urn:reeve:example:page", expected: true}
    evidence_requirements: [probe-output]

assertions:
  ends-published: {proposition: published, role: postcondition}

entities:
  crew: {role: blue}

objectives:
  publish:
    owner: crew
    success: {assertions: [ends-published]}

workflows:
  release:
    start: copy
    steps:
      copy: {type: objective, objective: publish, on_success: done}  # Its command is in first.reeve.toml
      done: {type: end}
