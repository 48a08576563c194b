# A Prometheus rule file. The chart's prometheusRule.enabled installs it as a PrometheusRule.
groups:
  - name: portcullis
    rules:
      - alert: PortcullisFailingOpen # The API server's own count, which includes requests that never arrived.
        expr: sum(increase(apiserver_admission_webhook_fail_open_count{name=~".*portcullis.*|.*gatekeeper.*"}[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "The API server admitted requests that it could not get reviewed."}
      - alert: PortcullisDown # No replica serves admission; one that only audits has no such series.
        expr: absent(portcullis_connections{listener="admission"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No replica serves admission."}
      - alert: PortcullisFailingClosed # Also the API server's count.
        expr: sum(increase(apiserver_admission_webhook_rejection_count{name=~".*gatekeeper.sh",error_type="calling_webhook_error"}[5m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The API server refuses requests, since it cannot reach the webhook."}
      - alert: PortcullisAdmittedUndecided
        expr: increase(portcullis_requests_admitted_by_ignore_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Requests were admitted that would have been denied under Fail."}
      - alert: PortcullisConstraintInError
        expr: sum by (kind, name) (increase(portcullis_constraint_errored_total[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.kind }}/{{ $labels.name }} could not be evaluated."}
      - alert: PortcullisMutatorInError
        expr: sum by (kind, name) (increase(portcullis_mutator_errored_total[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.kind }}/{{ $labels.name }} failed on an object."}
      - alert: PortcullisProviderDown
        expr: min by (name) (portcullis_provider_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The Provider {{ $labels.name }} does not answer."}
      - alert: PortcullisStaleFiles
        expr: portcullis_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The files of {{ $labels.source }} are not what is in force."}
      - alert: PortcullisCertificateExpiring
        expr: portcullis_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        labels: {severity: warning}
        annotations: {summary: "The serving certificate ends within a week."}
      - alert: PortcullisExemptionEnding # Within a week. Route it by `owner`.
        expr: (max by (name, owner) (portcullis_exemption_expiry_timestamp_seconds) - time() > 0) < 7 * 86400
        labels: {severity: info}
        annotations: {summary: "The exemption {{ $labels.name }} ends within a week."}
      - alert: PortcullisSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(gatekeeper_validation_request_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "One review in a hundred takes over half a second."}
  - name: portcullis-in-a-cluster
    rules:
      - alert: PortcullisUnregistered
        expr: portcullis_registered == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The registration is missing or empty, so nothing is enforced."}
      - alert: PortcullisBypassed
        expr: max(portcullis_bypasses_open) > 0
        labels: {severity: warning}
        annotations: {summary: "Review is bypassed."}
      - alert: PortcullisNotEnforcing
        expr: max(portcullis_constraints_not_enforced + portcullis_stored_policy_errors) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A policy is not enforced, or does not load. Its status says why."}
      - alert: PortcullisNotMutating
        expr: max(portcullis_mutators_not_enforced) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A mutator does not run. Its status says why."}
      - alert: PortcullisCannotWrite
        expr: max by (resource) (portcullis_writes_failing) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Writes of {{ $labels.resource }} keep failing."}
      - alert: PortcullisCannotWatch
        expr: portcullis_watches_failing > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Policies or inventory are going stale."}
      - alert: PortcullisLeaderless
        expr: sum(portcullis_leader) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "No replica leads, so the registration does not follow the policies."}
      - alert: PortcullisConfigShadowed
        expr: max(portcullis_configs_shadowed) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A Config has no effect."}
      - alert: PortcullisStandingAside
        expr: max(portcullis_standing_aside) > 0
        for: 15m
        labels: {severity: info}
        annotations: {summary: "Statuses are left to a Gatekeeper that still runs."}
      - alert: PortcullisDroppingEvents
        expr: increase(portcullis_events_dropped_total[10m]) > 0
        labels: {severity: info}
        annotations: {summary: "Events could not be sent."}
