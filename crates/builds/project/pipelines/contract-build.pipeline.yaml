name: contract-build
description: Writes one contract's tests and source, each in a node of its own, and judges them in a third.
stages:
  - name: survey
    executor: script
    script: &stages scripts/contract-stages.py
    node: judge
    timeout_ms: &long 1900000
    ralph: &once {max_attempts: 1}
    context: &everything {include: [stage_name, all_stage_outputs]}

  - group: write-tests
    max_iterations: 3
    stages:
      - name: test-author
        condition: &tests stages.survey.output.write_tests == true
        agent: test-author
        node: author
        contract: contract-answer
        ralph: &patient {max_attempts: 2, max_tool_calls: 40, retry_strategy: none}
        context: {include: [input, group_feedback]}
      # Whatever runs in an agent's node may be overheard, so it is told nothing.
      - name: take-tests
        condition: *tests
        executor: script
        script: *stages
        node: author
        ralph: *once
        context: &nothing {include: [stage_name]}
      - name: vet-tests
        condition: *tests
        executor: script
        script: *stages
        node: judge
        contract: contract-verdict
        timeout_ms: *long
        ralph: *once
        context: *everything

  - group: write-source
    max_iterations: 3
    stages:
      - name: brief
        condition: &source stages.survey.output.write_source == true
        executor: script
        script: *stages
        node: judge
        ralph: *once
        context: *everything
      - name: builder
        condition: *source
        agent: builder
        node: builder
        contract: contract-answer
        ralph: *patient
        context: {include: [input, previous_stage_output, group_feedback]}
      - name: take-source
        condition: *source
        executor: script
        script: *stages
        node: builder
        ralph: *once
        context: *nothing
      - name: verdict
        condition: *source
        executor: script
        script: *stages
        node: judge
        contract: contract-verdict
        timeout_ms: *long
        ralph: *once
        context: *everything

  - name: result
    executor: script
    script: *stages
    node: judge
    timeout_ms: *long
    ralph: *once
    context: *everything
