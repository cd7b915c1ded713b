# The node that this directory's pipelines run in. Without this file, Reeve makes one like it.
name: release-desk
description: One node, which needs nothing from the host but sh and coreutils.

nodes:
  desk: {type: compute}

infrastructure:
  desk: {count: 1}
