# The alerts that take days, evaluated by the hour.
rule_files: [alerts.yml]
evaluation_interval: 1h

tests:
  - name: the trainer runs once
    interval: 1h
    input_series:
      - {series: eeg_trainer_last_run_timestamp_seconds, values: 0x50}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertname=~"EEGTrainer.*",alertstate="firing"})
        eval_time: 47h
        exp_samples: []
      - expr: *firing
        eval_time: 49h
        exp_samples: [{labels: '{alertname="EEGTrainerSilent"}', value: 1}]

  - name: the trainer never runs
    interval: 1h
    input_series: []
    promql_expr_test:
      - {expr: *firing, eval_time: 47h, exp_samples: []}
      - expr: *firing
        eval_time: 49h
        exp_samples: [{labels: '{alertname="EEGTrainerUnheard"}', value: 1}]
