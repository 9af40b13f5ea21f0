# For promtool test rules. Each test lists every alert that fires, so one that should not is caught too.
rule_files: [../../../../examples/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a release of any name that is well
    interval: 1m
    input_series:
      - {series: 'up{job="gate"}', values: 1+0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="gate"}', values: 9e9+0x30}
      - {series: 'up{job="gate-usher"}', values: 1+0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="gate-usher"}', values: 9e9+0x30}
      - {series: 'up{job="usher"}', values: 1+0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="usher"}', values: 9e9+0x30}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: one of two releases is down
    interval: 1m
    input_series:
      - {series: 'up{job="usher"}', values: 1+0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="usher"}', values: 9e9+0x30}
      - {series: 'up{job="gate"}', values: 1+0x9 0+0x20}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="gate"}', values: 9e9+0x9 stale}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UsherDown", job="gate"}', value: 1}
  - name: its Pods are gone
    interval: 1m
    input_series:
      - {series: 'up{job="gate-usher"}', values: 1+0x9 stale}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="gate-usher"}', values: 9e9+0x9 stale}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UsherDown", job="gate-usher"}', value: 1}
  - name: it has never been up
    interval: 1m
    input_series:
      - {series: 'up{job="usher"}', values: 0+0x30}
      - {series: 'up{job="other"}', values: 1+0x30}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UsherDown"}', value: 1}
  - name: the Service leads nowhere
    interval: 1m
    input_series:
      - {series: 'up{job="gate"}', values: 1+0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="gate"}', values: 9e9+0x30}
      - {series: 'usher_watchdog_age_seconds{job="gate"}', values: 0+60x30}
      - {series: 'usher_policy_loaded{job="gate"}', values: 1+0x30}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UsherUnreachable", job="gate"}', value: 1}
  - name: calls fail with static certificates
    interval: 1m
    input_series:
      - {series: 'up{job="gate"}', values: 1+0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="gate"}', values: 9e9+0x30}
      - {series: 'apiserver_admission_webhook_rejection_count{name="default.gate.usher.internal", error_type="calling_webhook_error"}', values: 0+5x30}
      - {series: 'apiserver_admission_webhook_rejection_count{name="other.example.com", error_type="calling_webhook_error"}', values: 0+5x30}
      - {series: 'apiserver_admission_webhook_rejection_count{name="team.gate.usher.internal", error_type="no_error"}', values: 0+5x30}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UsherCallsFailing"}', value: 1}
  - name: a first install lacks a right, and the firewall is not blamed
    interval: 1m
    input_series:
      - {series: 'up{job="gate"}', values: 1+0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="gate"}', values: 9e9+0x30}
      - {series: 'usher_watchdog_age_seconds{job="gate"}', values: 0+60x30}
      - {series: 'usher_policy_loaded{job="gate"}', values: 0+0x30}
      - {series: 'usher_policy_reload_failing{job="gate"}', values: 1+0x30}
      - {series: 'usher_fault{job="gate", reason="MissingRight"}', values: 1+0x30}
      - {series: 'usher_fault{job="gate", reason="CacheFull"}', values: 0+0x30}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UsherNoPolicy", job="gate"}', value: 1}
          - {labels: '{alertname="UsherMissingRight", job="gate"}', value: 1}
          - {labels: '{alertname="UsherPolicyNotReloaded", job="gate"}', value: 1}
  - name: a right is missing for the moment of an upgrade
    interval: 1m
    input_series:
      - {series: 'up{job="gate"}', values: 1+0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="gate"}', values: 9e9+0x30}
      - {series: 'usher_fault{job="gate", reason="MissingRight"}', values: 0+0x29 1}
      - {series: 'usher_policy_reload_failing{job="gate"}', values: 0+0x29 1}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: the cluster refuses the entries
    interval: 1m
    input_series:
      - {series: 'up{job="gate"}', values: 1+0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="gate"}', values: 9e9+0x30}
      - {series: 'usher_fault{job="gate", reason="EntriesRefused"}', values: 1+0x30}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UsherEntriesRefused", job="gate"}', value: 1}
  - name: the cache is full, failing or stale
    interval: 1m
    input_series:
      - {series: 'up{job="gate"}', values: 1+0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="gate"}', values: 9e9+0x30}
      - {series: 'usher_fault{job="gate", reason="CacheFull"}', values: 1+0x30}
      - {series: 'usher_cache_failing{job="gate"}', values: 1+0x30}
      - {series: 'usher_cache_age_seconds{job="gate"}', values: 0+60x30}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UsherCacheFull", job="gate"}', value: 1}
          - {labels: '{alertname="UsherCacheFailing", job="gate"}', value: 1}
          - {labels: '{alertname="UsherCacheStale", job="gate"}', value: 1}
  - name: upkeep fails
    interval: 1m
    input_series:
      - {series: 'up{job="gate"}', values: 1+0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="gate"}', values: 9e9+0x30}
      - {series: 'usher_policy_changing{job="gate"}', values: 1+0x30}
      - {series: 'usher_audit_failing{job="gate"}', values: 1+0x30}
      - {series: 'usher_manage_failures_total{job="gate"}', values: 0+6x30}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UsherPolicyStuck", job="gate"}', value: 1}
          - {labels: '{alertname="UsherAuditFailing", job="gate"}', value: 1}
          - {labels: '{alertname="UsherCannotManage", job="gate"}', value: 1}
  - name: the certificate is near its end
    interval: 1m
    input_series:
      - {series: 'up{job="gate"}', values: 1+0x30}
      - {series: 'usher_certificate_expiry_timestamp_seconds{job="gate"}', values: 86400+0x30}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UsherCertificateExpiring", job="gate"}', value: 1}
