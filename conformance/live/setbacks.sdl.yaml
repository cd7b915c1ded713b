name: setbacks
description: Workflows in which branches, calls, commands and compensation go wrong.

nodes:
  app: {type: compute, conditions: [holds, fails, broken, usual]}
accounts:
  ada: {node: app, username: ada}

workflows:
  # The slow branch finishes before the step fails, and the failure edge leads to success.
  fork:
    start: both
    steps:
      both: {type: parallel, branches: [quick, slow], join: meet, on_failure: mend}
      quick: {type: objective, objective: fails, on_success: meet}
      slow: {type: objective, objective: holds, on_success: meet}
      meet: {type: join, next: done}
      mend: {type: objective, objective: holds, on_success: done}
      done: {type: end}

  # What is unknown does not hold, and nor does a predicate of which only a part does.
  choose:
    start: look
    steps:
      look: {type: retry, objective: holds, max_attempts: 3, on_success: doubt}
      doubt: {type: decision, when: {assertions: [broken]}, then: never, else: pick}
      pick:
        type: switch
        cases:
          - {when: {assertions: [usual], objectives: [fails]}, next: never}
          - {when: {steps: [{step: look, outcomes: [succeeded], min_attempts: 2}]}, next: never}
        default: done
      never: {type: call, workflow: unreached, on_success: done}
      done: {type: end}
  unreached:
    start: act
    steps:
      act: {type: objective, objective: holds, on_success: done}
      done: {type: end}

  # Two calls take turns. The command fails to take its lock if they do not.
  twice:
    start: both
    steps:
      both: {type: parallel, branches: [left, right], join: meet}
      left: {type: call, workflow: shared, on_success: meet}
      right: {type: call, workflow: shared, on_success: meet}
      meet: {type: join, next: done}
      done: {type: end}
  shared:
    start: act
    steps:
      act: {type: objective, objective: holds, on_success: done}
      done: {type: end}

  # A timeout cancels the workflow that was called.
  hasty:
    start: delegate
    timeout: 2
    steps:
      delegate: {type: call, workflow: sluggish, on_success: done}
      done: {type: end}
  sluggish:
    start: act
    steps:
      act: {type: objective, objective: holds, on_success: done}
      done: {type: end}

  # A command's own timeout kills its children, and decides nothing.
  commands:
    start: overlong
    steps:
      overlong: {type: objective, objective: holds, on_success: as-ada}
      as-ada: {type: objective, objective: holds, on_success: done}
      done: {type: end}

  # The second step cannot be undone. One policy then stops, and the other goes on to the first.
  strict:
    start: first
    compensation: {mode: automatic, "on": [failed], failure_policy: fail_workflow}
    steps:
      first: {type: objective, objective: holds, on_success: second, compensate_with: undo-strict}
      second: {type: objective, objective: holds, on_success: third, compensate_with: hopeless}
      third: {type: retry, objective: fails, max_attempts: 2, on_success: done}
      done: {type: end}
  lenient:
    start: first
    compensation: {mode: automatic, "on": [failed], failure_policy: record_and_continue}
    steps:
      first: {type: objective, objective: holds, on_success: second, compensate_with: undo-lenient}
      second: {type: objective, objective: holds, on_success: third, compensate_with: hopeless}
      third: {type: objective, objective: fails, on_success: done}
      done: {type: end}
  # Its caller goes on only after its compensation.
  caller:
    start: try
    steps:
      try: {type: call, workflow: lenient, on_success: done, on_failure: after}
      after: {type: objective, objective: holds, on_success: done}
      done: {type: end}
  hopeless:
    start: act
    steps:
      act: {type: objective, objective: fails, on_success: done}
      done: {type: end}
  undo-strict:
    start: act
    steps:
      act: {type: objective, objective: holds, on_success: done}
      done: {type: end}
  undo-lenient:
    start: act
    steps:
      act: {type: objective, objective: holds, on_success: done}
      done: {type: end}

entities:
  crew: {role: blue}

objectives:
  holds: {entity: crew, success: {assertions: [holds]}}
  fails: {entity: crew, success: {assertions: [fails]}}

assertions:
  holds: {proposition: holds, role: postcondition}
  fails: {proposition: fails, role: postcondition}
  broken: {proposition: broken, role: precondition}
  usual: {proposition: usual, role: precondition}

conditions:
  holds: {proposition: holds, interval: 60, command: "true"}
  fails: {proposition: fails, interval: 60, command: "false"}
  broken: {proposition: broken, interval: 60, command: "/absent"}
  usual: {proposition: usual, interval: 60, command: "true"}

propositions:
  holds:
    description: Always true.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  fails:
    description: Always false.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  broken:
    description: Always unknown.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  usual:
    description: Always true.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]

evidence_requirements:
  output: {source_class: scenario_state, scope: run, window: run, channel: log, sensitivity: plain, redaction: none,
           integrity: checksum, retention: run_lifetime, loss_disclosure: required}
