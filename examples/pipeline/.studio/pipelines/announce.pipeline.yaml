name: announce
description: Says in one line that a release is out
stages:
  - {name: post, agent: announcer}
