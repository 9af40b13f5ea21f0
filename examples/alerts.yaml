# Prometheus alerting rules for Usher. Scrape port 8080 of every replica, ready or not, with one job for each install.
# The job may have any name. "usher status" gives the remedy for each alert.
# With the Prometheus Operator, this is the spec of a PrometheusRule.
groups:
  - name: usher
    rules:
      # A job counts as Usher's for a day after it had Usher's metrics. Silence this when you remove an install.
      - alert: UsherDown
        expr: >
          count by (job) (count_over_time(usher_certificate_expiry_timestamp_seconds[1d])) unless on (job) (up == 1)
          or absent(count_over_time(usher_certificate_expiry_timestamp_seconds[1d]) or up{job=~".*usher.*"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica is up. Writes that an enforced rule covers are refused.

      # A replica with no policy stays out of the Service, and has an alert of its own.
      - alert: UsherUnreachable
        expr: min by (job) (usher_watchdog_age_seconds) > 60 unless on (job) max by (job) (usher_policy_loaded) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The API server reaches no replica. Check the Service's endpoints, network policies and firewalls.

      # Needs the API server's metrics. It also covers --certs static, which has no Lease for the watchdog.
      - alert: UsherCallsFailing
        expr: sum by (name) (rate(apiserver_admission_webhook_rejection_count{name=~".+[.]usher[.]internal", error_type="calling_webhook_error"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The API server refuses writes, since its calls to {{ $labels.name }} fail.

      - alert: UsherNoPolicy
        expr: usher_policy_loaded == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no policy that it can load, so it is not ready."

      - alert: UsherMissingRight
        expr: max by (job) (usher_fault{reason="MissingRight"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The server lacks a right that its policy or its audit needs.

      - alert: UsherEntriesRefused
        expr: max by (job) (usher_fault{reason="EntriesRefused"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The cluster refuses the webhook entries of the policy, so that policy is not in force.

      - alert: UsherCacheFull
        expr: max by (job) (usher_fault{reason="CacheFull"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Objects that rules look up do not fit in the cache, so the largest namespaces are left out, or a new policy is.

      - alert: UsherPolicyStuck
        expr: min by (job) (usher_policy_changing) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A change of policy does not finish.

      - alert: UsherAuditFailing
        expr: max by (job) (usher_audit_failing) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The timed audit could not read everything.

      - alert: UsherReviewsFailing
        expr: sum by (job, outcome) (rate(usher_reviews_total{outcome=~"error|malformed|throttled"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Reviews are ending as {{ $labels.outcome }}. The log has a line for each.

      - alert: UsherSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(usher_review_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than one review in a hundred takes over a second.

      # Renewal is due with 30 days left by default. Static certificates are renewed by hand.
      - alert: UsherCertificateExpiring
        expr: usher_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no certificate, or one that expires within 14 days."

      - alert: UsherCertificateNotReloaded
        expr: usher_certificate_reload_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The mounted certificate is broken. The last good one is in use, but a new Pod will not start.

      - alert: UsherPolicyNotReloaded
        expr: usher_policy_reload_failing == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The policy that was applied is not loaded. The last good one, if there is one, is in force.

      - alert: UsherCacheFailing
        expr: usher_cache_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Rules cannot look up {{ $labels.objects }}: a right is missing, the API server cannot list them, or they do not fit."

      - alert: UsherCacheStale
        expr: usher_cache_age_seconds > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} judges by an old copy of {{ $labels.objects }}, since it cannot watch them."

      - alert: UsherCannotManage
        expr: rate(usher_manage_failures_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read or write its own objects, so it neither renews nor repairs them."

      - alert: UsherUnroutedRequests
        expr: sum by (job) (rate(usher_unrouted_requests_total[5m])) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: The API server sends requests that no rule is for. The webhook configurations do not match the policy.
