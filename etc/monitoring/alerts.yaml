# Prometheus alert rules for Berth. They expect its scrape job to be named berth.
# alerts_test.yaml shows when each fires.
groups:
  - name: berth
    rules:
      - alert: BerthDown
        expr: absent(up{job="berth"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Berth answers, so nothing is placed through it.

      - alert: BerthReplicaDown
        expr: up{job="berth"} == 0 and on (job) sum by (job) (up{job="berth"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: BerthNotReady
        expr: berth_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers 503. Its /readyz gives the cause."

      - alert: BerthOffTheBroker
        expr: berth_nova_rpc_connected == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} takes no calls from Nova's broker. Its log gives the cause."

      - alert: BerthEtcdFull
        expr: max by (job) (berth_etcd_full) == 1
        labels: {severity: critical}
        annotations:
          summary: etcd's quota is full, so nothing can be placed. Compact and defragment it, and disarm its alarm.

      - alert: BerthEtcdFilling
        expr: max by (job) (berth_etcd_size_bytes / berth_etcd_quota_bytes) > 0.7
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "etcd is at {{ $value | humanizePercentage }} of its quota. Shorten its retention, and defragment it."

      # Half of the default source.max_age, at which Berth stops placing.
      - alert: BerthHostStateAging
        expr: berth_host_state_age_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The host state of {{ $labels.instance }} is {{ $value | humanizeDuration }} old."

      - alert: BerthDecisionsFailing
        expr: |
          sum by (job) (rate(berth_decisions_total{dry_run="false", outcome=~"internal|unavailable|queue_full"}[5m]))
            / sum by (job) (rate(berth_decisions_total{dry_run="false"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail in Berth or a dependency. /v1/decisions has the causes."

      # Such a call makes no decision, so the alert above does not see it.
      - alert: BerthShimNotAdmitted
        expr: |
          sum by (job, route) (rate(berth_http_requests_total{route=~"/v1/(nova|cinder)/select", status=~"401|403"}[30m]))
            / sum by (job, route) (rate(berth_http_requests_total{route=~"/v1/(nova|cinder)/select"}[30m])) > 0.05
        labels: {severity: critical}
        annotations:
          summary: Berth refuses the token of Nova's or Cinder's scheduler, which places without it, and strict requests fail.

      - alert: BerthNoValidHost
        expr: |
          sum by (job) (rate(berth_decisions_total{dry_run="false", outcome="no_valid_host"}[15m]))
            / sum by (job) (rate(berth_decisions_total{dry_run="false"}[15m])) > 0.2
          and sum by (job) (increase(berth_decisions_total{dry_run="false", outcome="no_valid_host"}[15m])) >= 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests find no host. /ui shows which filter removes the last."

      - alert: BerthDecisionsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(berth_decision_duration_seconds_bucket[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 1 decision in 100 takes over a second. Look at Cinder and the store.

      - alert: BerthCloudCallsFailing
        expr: |
          sum by (job, service) (rate(berth_cloud_calls_total{outcome=~"server_error|no_answer"}[5m]))
            / sum by (job, service) (rate(berth_cloud_calls_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of Berth's calls to the {{ $labels.service }} service fail."

      - alert: BerthReloadFailed
        expr: increase(berth_config_reloads_total{outcome="failed"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused a new configuration and kept the old. Run berth check-config."

      - alert: BerthReloadNeedsRestart
        expr: increase(berth_config_reloads_total{outcome="needs_restart"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has changed settings that need a restart. Its log names them."

      # On a live cloud such claims expire first, at the default claims.ttl.
      - alert: BerthClaimsOrphaned
        expr: max by (job) (berth_claims_orphaned) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} claims are on hosts or pools that are not listed, so room may be booked twice."

      - alert: BerthLogLinesDropped
        expr: increase(berth_log_lines_dropped_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} drops lines of its log, as nothing reads them."

      - alert: BerthDecisionsLost
        expr: increase(berth_decision_log_lost_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} drops decisions unstored. Look at the store, and at decisions.etcd_mb_per_hour."

      - alert: BerthNoHeadroom
        expr: max by (job) (berth_headroom_stranded_servers) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "One failure would leave {{ $value }} servers without a host. Run berth headroom."

      - alert: BerthServersAwayFromData
        expr: max by (job) (berth_locality_servers_away / berth_locality_servers) > 0.1
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "{{ $value | humanizePercentage }} of servers with volumes are away from them. Run berth locality."

      - alert: BerthAttachQueueFull
        expr: sum by (job, kind) (increase(berth_attach_queue_full_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.kind }}'s attach queue keeps refusing operations. Run berth attachments queues."

      - alert: BerthRolloutFailed
        expr: time() - max by (job) (berth_rollout_last_failure_timestamp_seconds > 0) < 3600
        labels: {severity: warning}
        annotations:
          summary: A host of a rollout has failed. Run berth rollout status.

      # Keep this above rollout.hook_timeout, as nothing is recorded while a hook runs.
      - alert: BerthRolloutStalled
        expr: max by (job) (berth_rollout_stalled_seconds) > 2 * 3600
        labels: {severity: warning}
        annotations:
          summary: Nothing has happened in a rollout for over two hours. Run berth rollout status.

      - alert: BerthHostLeftDisabled
        expr: max by (job) (berth_rollout_hosts_disabled{cause="failed"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A rollout has left {{ $value }} hosts disabled. Look at them, and run berth rollout start restore."

      - alert: BerthHostStillDrained
        expr: max by (job) (berth_rollout_hosts_disabled{cause="drained"}) > 0
        for: 3d
        labels: {severity: info}
        annotations:
          summary: "Hosts have been drained for three days; {{ $value }} are now."
