# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a healthy topology, and a backlog that clears, raise nothing
    interval: 1m
    input_series:
      - {series: 'streamclf_consumer_lag_messages{job="s", instance="w", role="worker"}', values: 90000x5 40x120}
      - {series: 'streamclf_consumer_lag_messages{job="s", instance="t", role="trainer"}', values: 0x125}
      - {series: 'streamclf_results_total{job="s", instance="w", label="a"}', values: 0+100x125}
      - {series: 'streamclf_dead_letters_total{job="s", instance="w", reason="corrupt"}', values: 3x125}
      - {series: 'streamclf_candidate_models_total{job="s", instance="t", verdict="passed"}', values: 0+1x125}
      - {series: 'streamclf_candidate_models_total{job="s", instance="t", verdict="refused"}', values: 0x125}
      - {series: 'streamclf_offset_resets_total{job="s", instance="w"}', values: 0x125}
      - {series: 'streamclf_ready{job="s", instance="w"}', values: 0 0 1x123}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: []}

  - name: lag, which each worker reports for the whole group
    interval: 1m
    input_series:
      - {series: 'streamclf_consumer_lag_messages{job="s", instance="w1", role="worker"}', values: 60000x20}
      - {series: 'streamclf_consumer_lag_messages{job="s", instance="w2", role="worker"}', values: 60000x20}
      - {series: 'streamclf_consumer_lag_messages{job="s", instance="t", role="trainer"}', values: 2000x20}
    alert_rule_test:
      - {alertname: StreamclfDocumentsLag, eval_time: 9m, exp_alerts: []}
      - alertname: StreamclfDocumentsLag
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: s, severity: warning}
            exp_annotations: {summary: "60000 documents wait to be classified. Add workers, or look at their logs."}
      - alertname: StreamclfFeedbackLag
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: s, severity: warning}
            exp_annotations: {summary: 2000 feedback messages wait for the trainer.}

  - name: a few documents that nobody takes, on a worker that is not ready
    interval: 1m
    input_series:
      - {series: 'streamclf_consumer_lag_messages{job="s", instance="w", role="worker"}', values: 3x20}
      - {series: 'streamclf_ready{job="s", instance="w"}', values: 0x20}
    alert_rule_test:
      - alertname: StreamclfDocumentsStuck
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: s, severity: critical}
            exp_annotations: {summary: "Documents wait and none is being classified. `streamclf status` says why."}
      - alertname: StreamclfNotReady
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: s, instance: w, severity: critical}
            exp_annotations: {summary: w cannot do its work. Its /readyz says why.}

  - name: one dead letter, and one refused model
    interval: 1m
    input_series:
      - {series: 'streamclf_dead_letters_total{job="s", instance="w", reason="encrypted"}', values: 0x4 1x90}
      - {series: 'streamclf_candidate_models_total{job="s", instance="t", verdict="refused"}', values: 0x4 1x90}
    alert_rule_test:
      - alertname: StreamclfDeadLetters
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: s, reason: encrypted, severity: warning}
            exp_annotations: {summary: "Messages were refused as encrypted. See `streamclf dead-letters list`."}
      - alertname: StreamclfModelRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: s, severity: warning}
            exp_annotations: {summary: "The gate refused or held a model, and may have set feedback aside. See `streamclf status`."}
      - {alertname: StreamclfDeadLetters, eval_time: 25m, exp_alerts: []}
      - {alertname: StreamclfModelRefused, eval_time: 70m, exp_alerts: []}

  - name: an offset reset in a running service, in a new one, and in one that started again
    interval: 1m
    input_series:
      - {series: 'streamclf_offset_resets_total{job="running", instance="w"}', values: 0x199 1x100}
      - {series: 'streamclf_offset_resets_total{job="new", instance="w"}', values: _x200 1x100}
      - {series: 'streamclf_offset_resets_total{job="again", instance="w"}', values: 1x300}
      - {series: 'process_start_time_seconds{job="again", instance="w"}', values: 0x199 12000x100}
    alert_rule_test:
      - {alertname: StreamclfOffsetReset, eval_time: 190m, exp_alerts: []}
      - alertname: StreamclfOffsetReset
        eval_time: 202m
        exp_alerts:
          - exp_labels: {job: running, severity: critical}
            exp_annotations: &reset
              summary: Kafka deleted messages before they were read. Raise the retention, and send them again.
          - {exp_labels: {job: new, severity: critical}, exp_annotations: *reset}
          - {exp_labels: {job: again, severity: critical}, exp_annotations: *reset}
      - {alertname: StreamclfOffsetReset, eval_time: 270m, exp_alerts: []}

  - name: every service is gone
    interval: 1m
    input_series:
      - {series: 'streamclf_consumer_lag_messages{job="s", instance="w", role="worker"}', values: 0 stale}
      - {series: 'streamclf_consumer_lag_messages{job="s", instance="t", role="trainer"}', values: 0 stale}
    alert_rule_test:
      - alertname: StreamclfNoWorker
        eval_time: 7m
        exp_alerts:
          - exp_labels: {role: worker, severity: critical}
            exp_annotations: {summary: No worker is being scraped.}
      - alertname: StreamclfNoTrainer
        eval_time: 17m
        exp_alerts:
          - exp_labels: {role: trainer, severity: warning}
            exp_annotations: {summary: "No trainer is being scraped, so corrections are not learned."}

  - name: results for a label without a topic
    interval: 1m
    input_series:
      - {series: 'streamclf_unrouted_results_total{job="s", instance="w"}', values: 0x4 7x30}
    alert_rule_test:
      - alertname: StreamclfLabelTopicMissing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: s, severity: warning}
            exp_annotations:
              summary: Results did not reach their label's topic, which Kafka will not make. `streamclf status` says why.

  - name: a subject that no label covers, which only the trainer reports
    interval: 1m
    input_series:
      - {series: 'streamclf_unfamiliar_rising{job="s", instance="t"}', values: 1x20}
      - {series: 'streamclf_unfamiliar_rising{job="s", instance="w"}', values: 0x20}
    alert_rule_test:
      - {alertname: StreamclfNewSubject, eval_time: 14m, exp_alerts: []}
      - alertname: StreamclfNewSubject
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: s, severity: warning}
            exp_annotations: {summary: A subject that no label covers is rising. See `streamclf subjects`.}
