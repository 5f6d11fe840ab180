groups:
  - name: restage
    rules:
      - alert: RestageFailed
        expr: restage_status{status=~"failed|stopped"} == 1
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.project }}: {{ $labels.job_name }} {{ $labels.status }}'

      # For a job that runs daily.
      - alert: RestageLate
        expr: time() - restage_last_success_timestamp_seconds > 26 * 3600
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.project }}: {{ $labels.job_name }} has not succeeded for 26 hours'

      # The last that a killed process said was that it was running.
      - alert: RestageStuck
        expr: restage_status{status="running"} == 1
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.project }}: {{ $labels.job_name }} has been running for 6 hours, or has crashed'

      - record: restage:changed_rows:finished
        expr: >-
          sum by (project, job_name, invocation, stage) (restage_changed_rows)
          and on (project, job_name, invocation) restage_progress_ratio == 1

      - record: restage:changed_rows:usual
        expr: quantile_over_time(0.5, restage:changed_rows:finished[14d:1h] offset 1d)

      - alert: RestageUnusualChangeRate
        expr: >-
          (restage:changed_rows:finished > 5 * restage:changed_rows:usual or restage:changed_rows:finished < restage:changed_rows:usual / 10)
          and abs(restage:changed_rows:finished - restage:changed_rows:usual) > 100
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.project }}: {{ $labels.job_name }} found {{ $value }} changes, far from its median of two weeks'
