rule_files: [../monitoring/alerts.yml]
evaluation_interval: 4m
tests:
  - interval: 4m
    input_series:
      - { series: 'restage_status{project="DW",job_name="load",status="failed"}', values: 0x15 1x15 }
      - { series: 'restage_status{project="DW",job_name="slow",status="running"}', values: 1x120 }
      - { series: 'restage_last_success_timestamp_seconds{project="DW",job_name="load"}', values: 0x450 }
    alert_rule_test:
      - { eval_time: 30m, alertname: RestageFailed }
      - eval_time: 90m
        alertname: RestageFailed
        exp_alerts:
          - exp_labels: { severity: critical, project: DW, job_name: load, status: failed }
            exp_annotations: { summary: 'DW: load failed' }
      - { eval_time: 5h, alertname: RestageStuck }
      - eval_time: 7h
        alertname: RestageStuck
        exp_alerts:
          - exp_labels: { severity: warning, project: DW, job_name: slow, status: running }
            exp_annotations: { summary: 'DW: slow has been running for 6 hours, or has crashed' }
      - { eval_time: 25h, alertname: RestageLate }
      - eval_time: 27h
        alertname: RestageLate
        exp_alerts:
          - exp_labels: { severity: critical, project: DW, job_name: load }
            exp_annotations: { summary: 'DW: load has not succeeded for 26 hours' }

  - interval: 4m
    input_series:
      - {
          series: 'restage_changed_rows{project="DW",job_name="load",stage="C",change="update"}',
          values: 1000x720 3000x30 9000x30 0x30 0x30,
        }
      - {
          series: 'restage_progress_ratio{project="DW",job_name="load"}',
          values: 1x720 1x30 1x30 0.5x30 1x30,
        }
    alert_rule_test:
      - { eval_time: 49h, alertname: RestageUnusualChangeRate }
      - eval_time: 51h
        alertname: RestageUnusualChangeRate
        exp_alerts:
          - exp_labels: { severity: warning, project: DW, job_name: load, stage: C }
            exp_annotations: { summary: 'DW: load found 9000 changes, far from its median of two weeks' }
      - { eval_time: 53h, alertname: RestageUnusualChangeRate }
      - eval_time: 55h
        alertname: RestageUnusualChangeRate
        exp_alerts:
          - exp_labels: { severity: warning, project: DW, job_name: load, stage: C }
            exp_annotations: { summary: 'DW: load found 0 changes, far from its median of two weeks' }
