name: class
description: >-
  A desk for each student, with a feature that class.reeve.toml installs, a directory, and a volume that all desks
  share. It needs nothing from the host but sh and coreutils.

variables:
  students: {type: integer, default: 3}

nodes:
  room: {type: switch}
  desk:
    type: compute
    roles: {learner: {username: student}}
    features: {workbook: learner}

infrastructure:
  room:
    properties: {cidr: 10.12.0.0/24, gateway: 10.12.0.1, internal: true}
  desk: {count: "${students}", links: [room]}

accounts:
  student: {node: desk, username: student, groups: [class]}

features:
  workbook: {type: configuration, source: workbook}

content:
  exercises: {type: directory, target: desk, destination: /srv/exercises}
  first-exercise: {type: file, target: desk, path: /srv/exercises/1.txt, text: "Find out this desk's name.\n"}

persistent_volumes:
  blackboard:
    lifecycle: ephemeral
    access_mode: read_write_many
    consumers:
      - {node: desk, mount_destination: /srv/blackboard, access_mode: read_write}
