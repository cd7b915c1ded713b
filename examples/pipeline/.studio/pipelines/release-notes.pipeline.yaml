# With no key and no model, in examples/pipeline:
#   reeve pipeline run release-notes --input-file release.yaml --model-script model.toml --out /tmp/release
name: release-notes
description: Writes, reviews and checks the notes of a release
input_schema:
  fields:
    - {name: version, required: true, prompt: "Which version is this?"}
    - {name: audience, default: users}

stages:
  - name: plan
    agent: planner
    contract: outline
    context: {include: [input], packs: [changes]}

  - group: draft
    max_iterations: 3
    stages:
      - name: write
        agent: writer
        contract: notes
        context: {include: [input, all_stage_outputs, group_feedback]}
      - name: review
        agent: reviewer
        contract: verdict
        context: {include: [previous_stage_tool_results], packs: [changes]}

  - group: checks
    mode: parallel
    stages:
      - {name: length, executor: script, script: scripts/length.sh, contract: verdict}
      - {name: placeholders, executor: script, script: scripts/placeholders.sh, contract: verdict}

  - name: checksum
    executor: script
    script: scripts/checksum.sh
    hooks:
      on_stage_complete:
        - {command: "printf '%s  NOTES.md\\n' {{output.sha256}} >NOTES.sha256", on_failure: fail}

  - call: announce
    condition: input.audience != nobody
    input:
      version: "{{input.version}}"
      headline: "{{stages.plan.output.headline}}"
