name: measures
description: Each way in which a proposition is measured, and each way in which that gives no verdict.

nodes:
  app:
    type: compute
    roles: {clerk: {username: ada}}
    conditions: {listed: "", exit-spoils: "", below: "", no-number: "", expects-false: "", negated-doubt: "",
                 overlong: "", as-role: clerk, everywhere: "", somewhere: "", half-measured: "", disputed: ""}
  db: {type: compute, conditions: [from-afar, everywhere, somewhere, disputed, slow-start]}
accounts:
  ada: {node: app, username: ada}

entities:
  crew: {role: blue}

objectives:
  listed: {entity: crew, success: {assertions: [listed]}}
  exit-spoils: {entity: crew, success: {assertions: [exit-spoils]}}
  below: {entity: crew, success: {assertions: [below]}}
  no-number: {entity: crew, success: {assertions: [no-number]}}
  expects-false: {entity: crew, success: {assertions: [expects-false]}}
  negated-doubt: {entity: crew, success: {assertions: [negated-doubt]}}
  overlong: {entity: crew, success: {assertions: [overlong]}}
  as-role: {entity: crew, success: {assertions: [as-role]}}
  from-afar: {entity: crew, success: {assertions: [from-afar]}}
  everywhere: {entity: crew, success: {assertions: [everywhere]}}
  somewhere: {entity: crew, success: {assertions: [somewhere]}}
  half-measured: {entity: crew, success: {assertions: [half-measured]}}
  disputed: {entity: crew, success: {assertions: [disputed]}}
  declared: {entity: crew, success: {assertions: [declared]}}
  undeclared: {entity: crew, success: {assertions: [undeclared]}}
  unreadable: {entity: crew, success: {assertions: [unreadable]}}
  false-beats-doubt: {entity: crew, success: {assertions: [no-number, everywhere]}}
  true-beats-doubt: {entity: crew, success: {mode: any_of, assertions: [no-number, listed]}}
  out-of-reach: {entity: crew, success: {mode: at_least, threshold: 2, assertions: [no-number, everywhere, undeclared]}}

assertions:
  listed: {proposition: listed, role: postcondition}
  exit-spoils: {proposition: exit-spoils, role: postcondition}
  below: {proposition: below, role: postcondition}
  no-number: {proposition: no-number, role: postcondition}
  expects-false: {proposition: expects-false, role: postcondition}
  negated-doubt: {proposition: negated-doubt, role: postcondition, polarity: negative}
  overlong: {proposition: overlong, role: postcondition}
  as-role: {proposition: as-role, role: postcondition}
  from-afar: {proposition: from-afar, role: postcondition}
  everywhere: {proposition: everywhere, role: postcondition}
  somewhere: {proposition: somewhere, role: postcondition}
  half-measured: {proposition: half-measured, role: postcondition}
  disputed: {proposition: disputed, role: postcondition}
  declared: {proposition: declared, role: postcondition}
  undeclared: {proposition: undeclared, role: postcondition}
  unreadable: {proposition: unreadable, role: postcondition}

conditions:
  listed: {proposition: listed, interval: 60, command: "printf '  green \\n'"}
  exit-spoils: {proposition: exit-spoils, interval: 60, command: "echo green; exit 1"}
  below: {proposition: below, interval: 60, command: "echo 2.5e-1"}
  no-number: {proposition: no-number, interval: 60, command: "echo 3 jobs"}
  expects-false: {proposition: expects-false, interval: 60, command: "exit 125"}
  negated-doubt: {proposition: negated-doubt, interval: 60, command: "exit 126"}
  overlong: {proposition: overlong, interval: 60, command: "sleep 600", timeout: 1}
  as-role: {proposition: as-role, interval: 60, command: "echo $USER-$SHIFT", environment: [SHIFT=night]}
  from-afar: {proposition: from-afar, interval: 60, command: "test $(uname -n) = db"}
  everywhere: {proposition: everywhere, interval: 60, command: "test $(uname -n) = db"}
  somewhere: {proposition: somewhere, interval: 60, command: "test $(uname -n) = db"}
  half-measured: {proposition: half-measured, interval: 60, command: "true"}
  disputed: {proposition: disputed, interval: 60, command: "test $(uname -n) = db"}
  # Its first miss falls in the start period.
  slow-start: {interval: 1, start_period: 30, command: "test -e /up || ! touch /up"}

propositions:
  listed:
    description: White space around a text is dropped.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: string, operator: in, expected: [green, amber]}
    evidence_requirements: [output]
  exit-spoils:
    description: A text counts only with exit 0.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: string, expected: green}
    evidence_requirements: [output]
  below:
    description: Any JSON number will do.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: number, operator: less_than, expected: 1,
                unit: count, unit_semantic_ref: "urn:test:count"}
    evidence_requirements: [output]
  no-number:
    description: Nothing is coerced.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: number, expected: 3,
                unit: count, unit_semantic_ref: "urn:test:count"}
    evidence_requirements: [output]
  expects-false:
    description: Exit 125 is still an answer.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: boolean, expected: false}
    evidence_requirements: [output]
  negated-doubt:
    description: Polarity does not decide what is unknown.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  overlong:
    description: A timeout is a probe failure.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  as-role:
    description: A probe has its role and its environment.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: string, expected: ada-night}
    evidence_requirements: [output]
  from-afar:
    description: A lone subject may be measured from another node.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  everywhere:
    description: One of two is not all.
    subjects: [nodes.app, nodes.db]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  somewhere:
    description: One of two is any.
    subjects: [nodes.app, nodes.db]
    quantifier: any
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  half-measured:
    description: With two subjects, each needs its own binding.
    subjects: [nodes.app, nodes.db]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  disputed:
    description: Two bindings disagree.
    subjects: [entities.crew]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  declared:
    description: It is read from the plan.
    subjects: [nodes.app]
    basis: declared_state
    predicate: {property: node.type, semantic_ref: "urn:test:it", kind: string, expected: compute}
  undeclared:
    description: What is missing is not present.
    subjects: [nodes.app]
    basis: declared_state
    predicate: {property: node.nothing, semantic_ref: "urn:test:it", kind: presence}
  unreadable:
    description: But it is no other text.
    subjects: [nodes.app]
    basis: declared_state
    predicate: {property: node.nothing, semantic_ref: "urn:test:it", kind: string, expected: x}

evidence_requirements:
  output: {source_class: scenario_state, scope: run, window: run, channel: log, sensitivity: plain, redaction: none,
           integrity: checksum, retention: run_lifetime, loss_disclosure: required}
