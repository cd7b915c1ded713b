name: conformance
nodes:
  host: {type: compute}
entities:
  team: {role: blue}
propositions:
  declared:
    description: The host is in the scenario.
    subjects: [nodes.host]
    basis: declared_state
    predicate: {kind: presence, property: node, operator: exists, semantic_ref: "urn:reeve:conformance:declared"}
assertions:
  is-declared: {proposition: declared, role: postcondition, polarity: positive}
  is-not-declared: {proposition: declared, role: postcondition, polarity: negative}
objectives:
  met: {entity: team, success: {assertions: [is-declared]}}
  unmet: {entity: team, success: {assertions: [is-not-declared]}}
workflows:
  # Whoever really runs it is kept busy until it is cancelled.
  subject:
    start: keep-trying
    steps:
      keep-trying: {type: retry, objective: unmet, max_attempts: 1000, on_success: done}
      done: {type: end}
