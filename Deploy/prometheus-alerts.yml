# Example alerts; docs/monitoring.md explains the metrics. They expect Belfry's processes in a job named belfry,
# whose bearer token is one of apiKeys with the scope metrics.
# What is read from the database is the same on every replica, hence `max` and never `sum`.
groups:
  - name: belfry
    rules:
      - alert: BelfryDown
        expr: up{job="belfry"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: BelfryDatabaseDown
        expr: belfry_database_up == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its database. Pushes wait, and writes are refused."

      - alert: BelfryRequestsFailing
        expr: |
          sum by (job) (rate(belfry_http_requests_total{status=~"5..", route!="probe"}[5m]))
            / sum by (job) (rate(belfry_http_requests_total{route!~"probe|metrics"}[5m])) > 0.05
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail. Break them down by route and destination."

      - alert: BelfryPushQueueStuck
        expr: max by (job, queue) (belfry_push_queue_age_seconds) > 300
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "A due push has waited {{ $value | humanizeDuration }} in the {{ $labels.queue }} queue."

      - alert: BelfryAutomationsStuck
        expr: max by (job, queue) (belfry_automation_queue_age_seconds) > 300
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Automations are {{ $value | humanizeDuration }} behind in the {{ $labels.queue }} queue."

      - alert: BelfryGatewayDown
        expr: max by (job, gateway) (belfry_pushes_held) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "Pushes wait for {{ $labels.gateway }}. Check the network and the gateway's status page."

      - alert: BelfryPushFailed
        expr: max by (job) (delta(belfry_pushes{state="failed"}[15m])) > 0
        labels: {severity: page}
        annotations:
          summary: "A push has failed, most often for a refused credential. Its report says why; mend that and resume it."

      - alert: BelfryCertificateExpiring
        expr: min by (job, credential) (belfry_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: {severity: ticket}
        annotations:
          summary: "The APNs certificate of {{ $labels.credential }} has less than two weeks left."

      - alert: BelfryEventsRefused
        expr: sum by (job) (rate(belfry_event_requests_refused_total[5m])) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Events are refused: the disk is nearly full, or the database is down or behind."

      - alert: BelfryScheduledConfigFailed
        expr: max by (job) (belfry_config_scheduled_changes{state="failed"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: "A scheduled change of the config could not be applied. GET /config/scheduled gives the cause."

      - alert: BelfryExperimentRolledBack
        expr: max by (job) (delta(belfry_config_experiments{state="rolledBack"}[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "A guard has rolled a config experiment back within the last hour."

      - alert: BelfryDiskNearlyFull
        expr: belfry_disk_free_bytes < 1e9
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize }}B left for its data."

      - alert: BelfryWebhooksWaiting
        expr: max by (job, service) (belfry_webhook_oldest_call_age_seconds) > 1800
        labels: {severity: ticket}
        annotations:
          summary: "A webhook of the {{ $labels.service }} service has not taken a call for half an hour."
