# Prometheus rules for Weir applications. docs/runbook.md has an entry for each alert.
groups:
  - name: weir
    rules:
      - alert: WeirCutIsStale
        # Every instance follows the same cut, and the freshest view of it is the true one.
        expr: min by (app_id, timeline) (weir_cut_staleness_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.app_id }} is {{ $value | humanizeDuration }} behind the database {{ $labels.timeline }}"
          runbook: docs/runbook.md#weircutisstale

      - alert: WeirStageIsStale
        expr: max by (app_id, stage) (weir_task_staleness_seconds) > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Stage {{ $labels.stage }} of {{ $labels.app_id }} is {{ $value | humanizeDuration }} behind its input"
          runbook: docs/runbook.md#weirstageisstale

      - alert: WeirTransactionIsIncomplete
        # Weir has already waited out its own patience, so this needs no delay.
        expr: sum by (app_id, subject) (weir_incomplete_transactions) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.app_id }} is waiting for rows of a transaction of {{ $labels.subject }} that have not come"
          runbook: docs/runbook.md#weirtransactionisincomplete

      - alert: WeirTransactionIsSetAside
        expr: sum by (app_id, subject) (weir_set_aside_transactions) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app_id }} has set aside {{ $value }} incomplete transactions of {{ $labels.subject }}"
          runbook: docs/runbook.md#weirtransactionissetaside

      - alert: WeirLaneIsStalled
        expr: weir_task_stalled_seconds > 60
        labels: {severity: critical}
        annotations:
          summary: "Task {{ $labels.stage }}[{{ $labels.partition }}] of {{ $labels.app_id }} has had work and got no further for {{ $value | humanizeDuration }}"
          runbook: docs/runbook.md#weirlaneisstalled

      - alert: WeirInstanceIsNotWorking
        # An instance with no tasks has none that could be stale or stalled.
        expr: weir_phase{phase=~"joining|failed"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "An instance of {{ $labels.app_id }} has been {{ $labels.phase }} for two minutes"
          runbook: docs/runbook.md#weirinstanceisnotworking

      - alert: WeirApplicationIsGone
        expr: count by (app_id) (last_over_time(weir_info[1h])) unless count by (app_id) (weir_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No instance of {{ $labels.app_id }} answers"
          runbook: docs/runbook.md#weirapplicationisgone
