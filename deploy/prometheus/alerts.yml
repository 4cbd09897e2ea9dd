# Grouped by `job`, so give each topology a scrape job of its own.
groups:
  - name: streamclf
    rules:
      - alert: StreamclfDocumentsLag
        expr: max by (job) (streamclf_consumer_lag_messages{role="worker"}) > 50000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} documents wait to be classified. Add workers, or look at their logs."

      - alert: StreamclfDocumentsStuck
        # Catches what the rule above cannot: a stream of a few documents that nobody takes.
        expr: |
          max by (job) (streamclf_consumer_lag_messages{role="worker"}) > 0
          unless sum by (job) (rate(streamclf_results_total[5m])) > 0
          unless sum by (job) (rate(streamclf_dead_letters_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Documents wait and none is being classified. `streamclf status` says why.

      - alert: StreamclfFeedbackLag
        expr: max by (job) (streamclf_consumer_lag_messages{role="trainer"}) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} feedback messages wait for the trainer."

      - alert: StreamclfDeadLetters
        expr: sum by (job, reason) (increase(streamclf_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages were refused as {{ $labels.reason }}. See `streamclf dead-letters list`.

      - alert: StreamclfLabelTopicMissing
        expr: sum by (job) (increase(streamclf_unrouted_results_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Results did not reach their label's topic, which Kafka will not make. `streamclf status` says why.

      - alert: StreamclfModelRefused
        expr: sum by (job) (increase(streamclf_candidate_models_total{verdict=~"refused|held"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: The gate refused or held a model, and may have set feedback aside. See `streamclf status`.

      - alert: StreamclfNewSubject
        expr: max by (job) (streamclf_unfamiliar_rising) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A subject that no label covers is rising. See `streamclf subjects`.

      - alert: StreamclfOffsetReset
        # A reset is often found as a service starts, before its first scrape, where `increase` is blind.
        expr: |
          sum by (job) (
            increase(streamclf_offset_resets_total[1h]) > 0
            or (streamclf_offset_resets_total > 0 unless streamclf_offset_resets_total offset 1h)
            or (streamclf_offset_resets_total > 0 and time() - process_start_time_seconds < 3600)
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted messages before they were read. Raise the retention, and send them again.

      - alert: StreamclfNotReady
        expr: streamclf_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot do its work. Its /readyz says why."

      - alert: StreamclfNoWorker
        # Only services report lag, so the rules above fall silent when all of them are gone.
        expr: absent(streamclf_consumer_lag_messages{role="worker"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker is being scraped.

      - alert: StreamclfNoTrainer
        expr: absent(streamclf_consumer_lag_messages{role="trainer"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No trainer is being scraped, so corrections are not learned.
