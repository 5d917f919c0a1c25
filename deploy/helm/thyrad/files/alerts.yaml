# Prometheus alert rules. Each has an entry of the same name in docs/how-to/runbook.md.
# Every `serve` reports the whole site, so those figures are taken with `max`, never summed.
groups:
  - name: thyrad
    rules:
      - alert: ThyradIntakeDown
        expr: max by (namespace) (thyrad_ready{role="serve"}) == 0 or absent(thyrad_ready{role="serve"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No `thyrad serve` is ready, so studies cannot be received.
          runbook: docs/how-to/runbook.md#thyradintakedown

      - alert: ThyradNotReady
        expr: max by (namespace, instance) (thyrad_ready == 0 or up{job="thyrad"} == 0)
        for: 35m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not been ready for longer than any start takes."
          runbook: docs/how-to/runbook.md#thyradnotready

      - alert: ThyradDependencyDown
        expr: min by (namespace, dependency) (thyrad_dependency_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.dependency }} does not answer.
          runbook: docs/how-to/runbook.md#thyraddependencydown

      - alert: ThyradNoWorkers
        expr: >-
          max by (namespace) (thyrad_backlog_images + thyrad_backlog_studies) > 0
          and max by (namespace) (thyrad_workers) == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Work is waiting, and no worker is alive.
          runbook: docs/how-to/runbook.md#thyradnoworkers

      - alert: ThyradUrgentWaiting
        expr: >-
          max by (namespace) (thyrad_oldest_job_age_seconds{priority="urgent"}) > 120
          or max by (namespace) (thyrad_oldest_fold_age_seconds{priority="urgent"}) > 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: An urgent study has waited for more than two minutes.
          runbook: docs/how-to/runbook.md#thyradurgentwaiting

      - alert: ThyradFallingBehind
        expr: >-
          max by (namespace) (thyrad_oldest_job_age_seconds{priority="routine"}) > 900
          or max by (namespace) (thyrad_oldest_fold_age_seconds{priority="routine"}) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A routine study has waited for more than 15 minutes.
          runbook: docs/how-to/runbook.md#thyradfallingbehind

      - alert: ThyradWorkersCrashing
        expr: >-
          sum by (namespace)
          (increase(thyrad_events_total{event=~"batch_crashed|process_died|leases_reclaimed"}[15m])) > 6
        labels: {severity: warning}
        annotations:
          summary: Workers keep crashing, or losing their leases.
          runbook: docs/how-to/runbook.md#thyradworkerscrashing

      - alert: ThyradImagesFailing
        expr: >-
          sum by (namespace) (increase(thyrad_images_total{outcome="failed"}[30m])) >= 5
          and sum by (namespace) (increase(thyrad_images_total{outcome="failed"}[30m]))
          > 0.05 * sum by (namespace) (increase(thyrad_images_total[30m]))
        labels: {severity: warning}
        annotations:
          summary: More than one image in twenty is failing.
          runbook: docs/how-to/runbook.md#thyradimagesfailing

      - alert: ThyradImagesGivenUp
        expr: >-
          max by (namespace, reason) (thyrad_failed_images{reason=~"crashed|unreadable"})
          > min by (namespace, reason) (min_over_time(thyrad_failed_images[1h]))
        labels: {severity: warning}
        annotations:
          summary: An image has failed as `{{ $labels.reason }}`, so its study is incomplete.
          runbook: docs/how-to/runbook.md#thyradimagesgivenup

      - alert: ThyradErrors
        expr: >-
          sum by (namespace, event)
          (increase(thyrad_events_total{event=~"fold_failed|task_failed|chore_failed|image_not_stored"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The log has an error, `{{ $labels.event }}`.
          runbook: docs/how-to/runbook.md#thyraderrors

      - alert: ThyradStudiesHeld
        expr: max by (namespace) (thyrad_held_studies) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A study is held until an operator resolves it.
          runbook: docs/how-to/runbook.md#thyradstudiesheld

      - alert: ThyradIntakeDeferring
        expr: sum by (namespace) (increase(thyrad_events_total{event="image_deferred"}[10m])) > 0
        for: 12m
        labels: {severity: critical}
        annotations:
          summary: Senders keep being told to try again.
          runbook: docs/how-to/runbook.md#thyradintakedeferring

      - alert: ThyradSendersRefused
        expr: >-
          sum by (namespace, event)
          (increase(thyrad_events_total{event=~"association_rejected|image_refused"}[30m])) >= 5
        labels: {severity: warning}
        annotations:
          summary: A sender keeps being refused, as `{{ $labels.event }}`.
          runbook: docs/how-to/runbook.md#thyradsendersrefused

      - alert: ThyradAdtRefused
        expr: sum by (namespace) (increase(thyrad_events_total{event="adt_refused"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: An ADT message was refused, so a patient may not have been merged or updated.
          runbook: docs/how-to/runbook.md#thyradadtrefused

      - alert: ThyradOutboxStuck
        expr: max by (namespace, channel) (thyrad_outbox_oldest_age_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A report has waited for the `{{ $labels.channel }}` for more than half an hour.
          runbook: docs/how-to/runbook.md#thyradoutboxstuck

      - alert: ThyradDeliveriesFailed
        expr: max by (namespace, channel) (thyrad_outbox_deliveries{state="failed"}) > 0
        labels: {severity: critical}
        annotations:
          summary: A report will not reach the `{{ $labels.channel }}` until an operator retries it.
          runbook: docs/how-to/runbook.md#thyraddeliveriesfailed

      - alert: ThyradPriorsFailed
        expr: max by (namespace) (thyrad_prior_requests{state="failed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: A patient's earlier studies could not be fetched, so a report may lack its comparison.
          runbook: docs/how-to/runbook.md#thyradpriorsfailed

      - alert: ThyradSpoolLow
        expr: min by (namespace) (thyrad_spool_free_bytes - 4 * thyrad_spool_min_free_bytes) < 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The spool is nearly full.
          runbook: docs/how-to/runbook.md#thyradspoollow

      - alert: ThyradSpoolFilling
        expr: min by (namespace) (predict_linear(thyrad_spool_free_bytes[1d], 3 * 86400)) < 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: At the last day's pace, the spool is full within three days.
          runbook: docs/how-to/runbook.md#thyradspoolfilling
