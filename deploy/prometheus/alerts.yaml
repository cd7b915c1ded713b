# For a scrape job named `reeve` with each replica as a target. Every replica reports every environment.
groups:
  - name: reeve
    rules:
      - alert: ReeveDown
        expr: up{job="reeve"} == 0
        for: 2m
        annotations:
          summary: "{{ $labels.instance }} is down, or cannot read its store, or the scrape's token has expired"
      - alert: ReeveFailsRequests
        expr: |
          sum by (instance) (rate(reeve_http_requests_total{status=~"500|503"}[5m]))
            > 0.05 * sum by (instance) (rate(reeve_http_requests_total[5m]))
        for: 10m
        annotations:
          summary: "{{ $labels.instance }} fails over 5% of its requests; its log says why"
      - alert: ReeveQueueStandsStill
        expr: |
          max by (environment) (min_over_time(reeve_operations{state="accepted"}[15m])) > 0
            and max by (environment) (changes(reeve_snapshot_revision[15m])) == 0
        for: 5m
        annotations:
          summary: "Operations wait in {{ $labels.environment }}, which has no owner or whose backend hangs"
      - alert: ReeveOperationsKeepFailing
        expr: max by (environment) (delta(reeve_operations{state="failed"}[30m])) > 4
        annotations:
          summary: "Operations keep failing in {{ $labels.environment }}; `reeve status` says why"
      - alert: ReeveOutcomeUnknown
        expr: max by (environment) (delta(reeve_operations{state="indeterminate"}[30m])) > 0
        annotations:
          summary: "An interrupted operation in {{ $labels.environment }} had effects that could not be seen"
