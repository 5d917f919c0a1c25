# For `promtool test rules`. Each case names every alert that is firing, so it also shows that no other is.
rule_files: [../../../deploy/helm/thyrad/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: one replica may restart, but not stay down
    interval: 1m
    input_series:
      - &ready {series: 'thyrad_ready{role="serve", instance="a"}', values: 1x600}
      - {series: 'thyrad_ready{role="serve", instance="b"}', values: 0x60}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 10m, exp_samples: []}
      - {expr: *firing, eval_time: 40m, exp_samples: [{labels: '{alertname="ThyradNotReady"}', value: 1}]}

  - name: a worker cannot be scraped
    interval: 1m
    input_series:
      - *ready
      - {series: 'up{job="thyrad", instance="w"}', values: 0x60}
      - {series: 'up{job="other", instance="x"}', values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 40m, exp_samples: [{labels: '{alertname="ThyradNotReady"}', value: 1}]}

  - name: no replica is ready
    interval: 1m
    input_series:
      - {series: 'thyrad_ready{role="serve"}', values: 1x5 0x10}
      - {series: 'thyrad_ready{role="worker"}', values: 1x15}
    promql_expr_test:
      - {expr: *firing, eval_time: 7m, exp_samples: []}
      - {expr: *firing, eval_time: 9m, exp_samples: [{labels: '{alertname="ThyradIntakeDown"}', value: 1}]}

  - name: every replica has gone
    interval: 1m
    input_series:
      - {series: 'thyrad_ready{role="serve"}', values: 1x5 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 9m, exp_samples: [{labels: '{alertname="ThyradIntakeDown"}', value: 1}]}

  - name: one command cannot reach the database
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_dependency_up{dependency="database", instance="a"}', values: 1x20}
      - {series: 'thyrad_dependency_up{dependency="database", instance="w"}', values: 1 0 1 1 1 0x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: []}
      - {expr: *firing, eval_time: 8m, exp_samples: [{labels: '{alertname="ThyradDependencyDown"}', value: 1}]}

  - name: a pool of none is right until work has waited, even a fold alone
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_workers', values: 0x60}
      - {series: 'thyrad_backlog_images{priority="routine"}', values: 0x60}
      - {series: 'thyrad_backlog_studies{priority="routine"}', values: 0x20 1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 40m, exp_samples: [{labels: '{alertname="ThyradNoWorkers"}', value: 1}]}

  - name: a backlog with workers is no alarm
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_workers', values: 2x60}
      - {series: 'thyrad_backlog_images{priority="routine"}', values: 900x60}
      - {series: 'thyrad_backlog_studies{priority="routine"}', values: 3x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 40m, exp_samples: []}

  - name: urgent work waits
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_oldest_job_age_seconds{priority="urgent"}', values: 0+60x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="ThyradUrgentWaiting"}', value: 1}]}

  - name: routine work waits to be folded, and reprocessing may wait
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_oldest_fold_age_seconds{priority="routine"}', values: 0+60x30}
      - {series: 'thyrad_oldest_job_age_seconds{priority="low"}', values: 90000x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 18m, exp_samples: []}
      - {expr: *firing, eval_time: 22m, exp_samples: [{labels: '{alertname="ThyradFallingBehind"}', value: 1}]}

  - name: one bad image's crashes pass, and a crash loop does not
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_events_total{event="process_died"}', values: 0x5 3x30 3+1x20}
      - {series: 'thyrad_events_total{event="leases_reclaimed"}', values: 0x5 2x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 16m, exp_samples: []}
      - {expr: *firing, eval_time: 50m, exp_samples: [{labels: '{alertname="ThyradWorkersCrashing"}', value: 1}]}

  - name: a few failures among many pass, and skips never count
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_images_total{outcome="analysed"}', values: 0+100x90}
      - {series: 'thyrad_images_total{outcome="skipped"}', values: 0+100x90}
      - {series: 'thyrad_images_total{outcome="failed"}', values: 0+1x40 40+50x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 35m, exp_samples: []}
      - {expr: *firing, eval_time: 70m, exp_samples: [{labels: '{alertname="ThyradImagesFailing"}', value: 1}]}

  - name: one failure on a quiet day passes
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_images_total{outcome="failed"}', values: 0x10 1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}

  - name: a new crashed image is told once, and an old one never
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_failed_images{reason="crashed"}', values: 4x10 5x100}
      - {series: 'thyrad_failed_images{reason="corrupt"}', values: 0+1x100}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="ThyradImagesGivenUp"}', value: 1}]}
      - {expr: *firing, eval_time: 80m, exp_samples: []}

  - name: a single error
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_events_total{event="fold_failed"}', values: 0x5 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 8m, exp_samples: [{labels: '{alertname="ThyradErrors"}', value: 1}]}
      - {expr: *firing, eval_time: 50m, exp_samples: []}

  - name: a study stays held
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_held_studies{instance="a"}', values: 1x30}
      - {series: 'thyrad_held_studies{instance="b"}', values: 1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="ThyradStudiesHeld"}', value: 1}]}

  - name: one deferral passes, and a steady stream does not
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_events_total{event="image_deferred"}', values: 0x5 1x30 1+2x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - {expr: *firing, eval_time: 55m, exp_samples: [{labels: '{alertname="ThyradIntakeDeferring"}', value: 1}]}

  - name: a sender keeps being refused
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_events_total{event="association_rejected"}', values: 0x5 1x30 1+1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 50m, exp_samples: [{labels: '{alertname="ThyradSendersRefused"}', value: 1}]}

  - name: the PACS is away, and then a report fails
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_outbox_oldest_age_seconds', values: 0+60x50 0x20}
      - {series: 'thyrad_outbox_deliveries{state="waiting"}', values: 9x70}
      - {series: 'thyrad_outbox_deliveries{state="failed"}', values: 0x50 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 40m, exp_samples: [{labels: '{alertname="ThyradOutboxStuck"}', value: 1}]}
      - {expr: *firing, eval_time: 55m, exp_samples: [{labels: '{alertname="ThyradDeliveriesFailed"}', value: 1}]}

  - name: the RIS alone is down, and one of its ADT messages is refused
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_outbox_oldest_age_seconds{channel="pacs"}', values: 0x70}
      - {series: 'thyrad_outbox_oldest_age_seconds{channel="ris"}', values: 0+60x50 0x20}
      - {series: 'thyrad_events_total{event="adt_refused"}', values: 0x55 1x15}
    promql_expr_test:
      - {expr: *firing, eval_time: 40m, exp_samples: [{labels: '{alertname="ThyradOutboxStuck"}', value: 1}]}
      - {expr: *firing, eval_time: 60m, exp_samples: [{labels: '{alertname="ThyradAdtRefused"}', value: 1}]}

  - name: a request for priors waits, and then fails
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_prior_requests{state="waiting"}', values: 1x30 0x10}
      - {series: 'thyrad_prior_requests{state="failed"}', values: 0x30 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="ThyradPriorsFailed"}', value: 1}]}

  - name: the spool is nearly full
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_spool_free_bytes', values: 2500x10 1500x10}
      - {series: 'thyrad_spool_min_free_bytes', values: 500x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - {expr: *firing, eval_time: 18m, exp_samples: [{labels: '{alertname="ThyradSpoolLow"}', value: 1}]}

  - name: the spool fills within days
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_spool_free_bytes', values: 3000000-1000x600}
    promql_expr_test:
      - {expr: *firing, eval_time: 5h, exp_samples: []}
      - {expr: *firing, eval_time: 7h, exp_samples: [{labels: '{alertname="ThyradSpoolFilling"}', value: 1}]}

  - name: the spool fills within months
    interval: 1m
    input_series:
      - *ready
      - {series: 'thyrad_spool_free_bytes', values: 3000000-20x600}
    promql_expr_test:
      - {expr: *firing, eval_time: 7h, exp_samples: []}
