name: windows
description: A timeline of four seconds, and objectives whose verdicts depend on when they are taken.

nodes:
  app:
    type: compute
    roles: {clerk: {username: ada}}
    injects: {write-a: "", write-b: "", write-c: "", sign: clerk, open-door: "", shut-door: "", ring: ""}
    conditions: [closed, early, late, after-event, never, unplayed, in-workflow, door-shut, calm]
  desk: {type: compute, injects: [ring]}
infrastructure:
  app: {}
  desk: {count: 2}
accounts:
  ada: {node: app, username: ada}

injects:
  write-a: {}
  write-b: {}
  write-c: {}
  sign: {environment: [WORD=signed]}
  open-door: {}
  shut-door: {}
  ring: {}

events:
  b-second: {injects: [write-c, write-b]}
  a-first: {injects: [write-a, sign]}
  blocked: {assertions: [closed], injects: [write-a]}
  door-opens: {injects: [open-door]}
  door-shuts: {injects: [shut-door]}
  bell: {injects: [ring]}
  shelved: {injects: [write-a]}

scripts:
  opening: {start_time: 0, end_time: 1 s, speed: 1, events: {b-second: 0, a-first: 0, blocked: 0}}
  # Its times count from the run's start, at twice its story's speed: 1 s, 3.5 s and 4 s.
  main: {start_time: 4 s, end_time: 16 s, speed: 2, events: {door-opens: 4 s, door-shuts: 14 s, bell: 14 s}}
  spare: {start_time: 0, end_time: 1 h, speed: 1, events: {shelved: 0}}

stories:
  prologue: {scripts: [opening]}
  day: {speed: 2, scripts: [main]}

workflows:
  respond:
    start: answer
    steps:
      answer: {type: objective, objective: after-event, on_success: done}
      done: {type: end}
  brief:
    start: look
    steps:
      look: {type: objective, objective: in-workflow, on_success: done}
      done: {type: end}

entities:
  crew: {role: blue}

objectives:
  early: {entity: crew, success: {assertions: [early]}, window: {stories: [prologue], scripts: [opening]}}
  late: {entity: crew, success: {assertions: [late]}}
  after-event: {entity: crew, success: {assertions: [after-event]}, window: {events: [bell]}}
  never: {entity: crew, success: {assertions: [never]}, window: {events: [blocked]}}
  unplayed: {entity: crew, success: {assertions: [unplayed]}, window: {scripts: [spare]}}
  in-workflow: {entity: crew, success: {assertions: [in-workflow]}, window: {workflows: [brief]}}
  door-shut: {entity: crew, success: {assertions: [door-shut]}}
  calm: {entity: crew, success: {assertions: [calm]}, window: {stories: [day]}}

assertions:
  closed: {proposition: closed, role: precondition}
  early: {proposition: early, role: postcondition}
  late: {proposition: late, role: postcondition}
  after-event: {proposition: after-event, role: postcondition}
  never: {proposition: never, role: postcondition}
  unplayed: {proposition: unplayed, role: postcondition}
  in-workflow: {proposition: in-workflow, role: postcondition}
  door-shut: {proposition: door-shut, role: invariant}
  calm: {proposition: calm, role: invariant}

conditions:
  closed: {proposition: closed, interval: 60, command: "false"}
  early: {proposition: early, interval: 60, command: "test ! -e /rung"}
  late: {proposition: late, interval: 60, command: "test ! -e /rung"}
  after-event: {proposition: after-event, interval: 60, command: "test -e /answered"}
  never: {proposition: never, interval: 60, command: "true"}
  unplayed: {proposition: unplayed, interval: 60, command: "true"}
  in-workflow: {proposition: in-workflow, interval: 60, command: "test ! -e /rung"}
  door-shut: {proposition: door-shut, interval: 1, command: "test ! -e /door"}
  calm: {proposition: calm, interval: 1, command: "test ! -e /fire"}

propositions:
  closed:
    description: Never true.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  early:
    description: The bell has not rung when the first script ends.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  late:
    description: It has when the run ends.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  after-event:
    description: The step waited for the bell.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  never:
    description: Its event is skipped.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  unplayed:
    description: Its script is in no story.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  in-workflow:
    description: The bell has not rung when a brief workflow ends.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  door-shut:
    description: False for a while, and so for good.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]
  calm:
    description: True at every sample.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {property: it, semantic_ref: "urn:test:it", kind: presence}
    evidence_requirements: [output]

evidence_requirements:
  output: {source_class: scenario_state, scope: run, window: run, channel: log, sensitivity: plain, redaction: none,
           integrity: checksum, retention: run_lifetime, loss_disclosure: required}
