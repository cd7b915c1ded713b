name: lab
nodes:
  app:
    type: compute
    conditions: [mended]
    runtime:
      filesystem_inventory:
        - {path: /srv/site, entry_type: directory, owner_user: ann, mode: "0755"}
  judge: {type: compute}
accounts:
  ann: {node: app, username: ann, home: /home/ann}
  bob: {node: app, username: bob, home: /home/bob}
content:
  key: {type: file, target: app, path: /etc/key, text: open-sesame, sensitive: true}
conditions:
  mended: {proposition: mended, command: cat /srv/site/state, interval: 60}
evidence_requirements:
  output:
    {source_class: scenario_state, scope: run, window: run, channel: log, sensitivity: plain, redaction: none,
     integrity: checksum, retention: run_lifetime, loss_disclosure: required}
propositions:
  mended:
    description: The site says that it is fine.
    subjects: [nodes.app]
    basis: observed_state
    predicate: {kind: string, property: state, semantic_ref: "urn:test:state", expected: fine}
    evidence_requirements: [output]
assertions:
  mended: {proposition: mended, role: postcondition}
entities:
  crew: {role: blue}
agents:
  ann: {entity: crew, starting_accounts: [ann], interactive_access: {shell: {target_ref: app, channel: ssh, account_ref: ann}}}
  bob: {entity: crew, starting_accounts: [bob], interactive_access: {shell: {target_ref: app, channel: ssh, account_ref: bob}}}
  cy: {entity: crew, interactive_access: {shell: {target_ref: app, channel: ssh}}}
  di: {entity: crew}
objectives:
  mend: {agent: ann, description: Mend the site., success: {assertions: [mended]}}
workflows:
  repair:
    start: fix
    steps:
      fix: {type: objective, execution_mode: objective, objective: mend, on_success: done}
      done: {type: end}
