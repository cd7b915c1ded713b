name: family
variables:
  size: {type: integer, default: 2, allowed_values: [1, 2, 3]}
  theme: {type: string, default: light}
nodes:
  web: {type: compute}
  spare: {type: compute}
  lan: {type: switch}
features:
  cache: {type: service}
  proxy: {type: service}
content:
  page: {type: file, target: web, path: /index.html, text: "${theme} ${size}"}
accounts:
  ops: {username: ops, node: web}
events:
  ping: {}
scripts:
  morning: {start_time: 0, end_time: 60, speed: 1, events: {ping: 1}}
  noon: {start_time: 0, end_time: 60, speed: 1, events: {ping: 1}}
  night: {start_time: 0, end_time: 60, speed: 1, events: {ping: 1}}
stories:
  day: {scripts: [morning]}
variation_points:
  how-many:
    kind: parameter
    target: {kind: variable, variable: size}
    domain: {kind: numeric-interval, numeric_type: integer, lower: 1, upper: 4, upper_closed: false}
  look:
    kind: parameter
    target: {variable: theme}
    domain: {kind: enum, values: [light, dark]}
  home:
    kind: governed-reference
    target: {owner: ops, slot: accounts.node}
    domain: {authority: lab, allowed_refs: [web, spare]}
  host:
    kind: alternative
    target: {owner: page, slot: content.target}
    alternatives:
      main: {reference: web, requires: [{point: extras, members: [cached]}]}
      backup: {reference: spare, excludes: [{point: extras, members: [cached]}]}
  extras:
    kind: subset
    target: {owner: web, slot: nodes.features}
    members: {cached: {reference: cache}, proxied: {reference: proxy}}
    minimum: 1
    maximum: 1
  agenda:
    kind: order
    target: {owner: day, slot: stories.scripts}
    members: {a: {reference: morning}, b: {reference: noon}, c: {reference: night}}
    precedence: [{before: a, after: b}]
    fixed_positions: {b: 1}
  pace:
    kind: logical-timing
    target: {owner: day, slot: stories.speed}
    domain: {kind: exact, value: 1.5}
    unit: multiplier
