# promtool test rules alerts_test.yaml. Each test has a sample a minute, and a case that must stay quiet.
rule_files: [alerts.yaml]
tests:
  - name: one replica stops, then the other
    interval: 1m
    input_series:
      - {series: 'up{job="berth", instance="a"}', values: 1x4 0x30}
      - {series: 'up{job="berth", instance="b"}', values: 1x19 0x15}
    alert_rule_test:
      - {alertname: BerthReplicaDown, eval_time: 8m}
      - {alertname: BerthDown, eval_time: 15m}
      - alertname: BerthReplicaDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: berth, instance: a}
            exp_annotations: {summary: a does not answer.}
      - {alertname: BerthReplicaDown, eval_time: 30m}
      - alertname: BerthDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No replica of Berth answers, so nothing is placed through it."}

  - name: one replica loses the broker, and the other reconnects at once
    interval: 1m
    input_series:
      - {series: 'berth_nova_rpc_connected{instance="a"}', values: 1 1 1 0x10}
      - {series: 'berth_nova_rpc_connected{instance="b"}', values: 1x8 0 1x3}
    alert_rule_test:
      - alertname: BerthOffTheBroker
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a takes no calls from Nova's broker. Its log gives the cause.}

  - name: etcd fills its quota; a small one is fine
    interval: 1m
    input_series:
      - {series: 'berth_etcd_size_bytes{job="berth"}', values: 80x10 100x10}
      - {series: 'berth_etcd_quota_bytes{job="berth"}', values: 100x20}
      - {series: 'berth_etcd_full{job="berth"}', values: 0x10 1x10}
      - {series: 'berth_etcd_size_bytes{job="quiet"}', values: 60x20}
      - {series: 'berth_etcd_quota_bytes{job="quiet"}', values: 100x20}
      - {series: 'berth_etcd_full{job="quiet"}', values: 0x20}
    alert_rule_test:
      - {alertname: BerthEtcdFull, eval_time: 8m}
      - alertname: BerthEtcdFilling
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: berth}
            exp_annotations: {summary: "etcd is at 80% of its quota. Shorten its retention, and defragment it."}
      - alertname: BerthEtcdFull
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: berth}
            exp_annotations:
              summary: etcd's quota is full, so nothing can be placed. Compact and defragment it, and disarm its alarm.

  - name: one replica loses the cloud
    interval: 1m
    input_series:
      - {series: 'berth_ready{instance="a"}', values: 1 1 1 0x10}
      - {series: 'berth_ready{instance="b"}', values: 0 1x12}
      - {series: 'berth_host_state_age_seconds{instance="a"}', values: 0+60x12}
      - {series: 'berth_host_state_age_seconds{instance="b"}', values: 10x12}
    alert_rule_test:
      - alertname: BerthNotReady
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a answers 503. Its /readyz gives the cause.}
      - alertname: BerthHostStateAging
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The host state of a is 10m 0s old.}

  - name: refusals and failures count, but not in dry runs, nor a few refusals on a quiet cloud
    interval: 1m
    input_series:
      - {series: 'berth_decisions_total{job="berth", dry_run="false", outcome="placed"}', values: 0+60x40}
      - {series: 'berth_decisions_total{job="berth", dry_run="false", outcome="no_valid_host"}', values: 0+30x40}
      - {series: 'berth_decisions_total{job="berth", dry_run="false", outcome="unavailable"}', values: 0+10x40}
      - {series: 'berth_decisions_total{job="quiet", dry_run="false", outcome="no_valid_host"}', values: 0+0.1x40}
      - {series: 'berth_decisions_total{job="quiet", dry_run="true", outcome="no_valid_host"}', values: 0+50x40}
      - {series: 'berth_decisions_total{job="quiet", dry_run="true", outcome="internal"}', values: 0+50x40}
    alert_rule_test:
      - alertname: BerthDecisionsFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, job: berth}
            exp_annotations: {summary: 10% of requests fail in Berth or a dependency. /v1/decisions has the causes.}
      - alertname: BerthNoValidHost
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: berth}
            exp_annotations: {summary: 30% of requests find no host. /ui shows which filter removes the last.}

  - name: Cinder fails and slows decisions; a 404 is no failure
    interval: 1m
    input_series:
      - {series: 'berth_cloud_calls_total{job="berth", service="volume", outcome="ok"}', values: 0+30x30}
      - {series: 'berth_cloud_calls_total{job="berth", service="volume", outcome="no_answer"}', values: 0+10x30}
      - {series: 'berth_cloud_calls_total{job="berth", service="compute", outcome="client_error"}', values: 0+10x30}
      - {series: 'berth_decision_duration_seconds_bucket{job="berth", le="1"}', values: 0+90x30}
      - {series: 'berth_decision_duration_seconds_bucket{job="berth", le="2.5"}', values: 0+100x30}
      - {series: 'berth_decision_duration_seconds_bucket{job="berth", le="+Inf"}', values: 0+100x30}
      - {series: 'berth_decision_duration_seconds_bucket{job="quiet", le="1"}', values: 0+995x30}
      - {series: 'berth_decision_duration_seconds_bucket{job="quiet", le="2.5"}', values: 0+1000x30}
      - {series: 'berth_decision_duration_seconds_bucket{job="quiet", le="+Inf"}', values: 0+1000x30}
    alert_rule_test:
      - alertname: BerthCloudCallsFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: berth, service: volume}
            exp_annotations: {summary: 25% of Berth's calls to the volume service fail.}
      - alertname: BerthDecisionsSlow
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: berth}
            exp_annotations: {summary: More than 1 decision in 100 takes over a second. Look at Cinder and the store.}

  - name: a bad reload is reported for half an hour
    interval: 1m
    input_series:
      - {series: 'berth_config_reloads_total{instance="a", outcome="failed"}', values: 0x4 1x40}
    alert_rule_test:
      - alertname: BerthReloadFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, outcome: failed}
            exp_annotations: {summary: a refused a new configuration and kept the old. Run berth check-config.}
      - {alertname: BerthReloadFailed, eval_time: 40m}

  - name: a reload needs a restart, and a log loses its reader for a while
    interval: 1m
    input_series:
      - {series: 'berth_config_reloads_total{instance="a", outcome="needs_restart"}', values: 0x4 1x40}
      - {series: 'berth_config_reloads_total{instance="b", outcome="ok"}', values: 0x4 1x40}
      - {series: 'berth_log_lines_dropped_total{instance="a"}', values: 0x45}
      - {series: 'berth_log_lines_dropped_total{instance="b"}', values: 0x4 900x40}
    alert_rule_test:
      - alertname: BerthReloadNeedsRestart
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, outcome: needs_restart}
            exp_annotations: {summary: a has changed settings that need a restart. Its log names them.}
      - alertname: BerthLogLinesDropped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: "b drops lines of its log, as nothing reads them."}
      - {alertname: BerthLogLinesDropped, eval_time: 40m}

  - name: a replica loses decisions for a while; one that lost some long ago is fine
    interval: 1m
    input_series:
      - {series: 'berth_decision_log_lost_total{instance="a"}', values: 7x45}
      - {series: 'berth_decision_log_lost_total{instance="b"}', values: 0x4 256x40}
    alert_rule_test:
      - alertname: BerthDecisionsLost
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations:
              summary: b drops decisions unstored. Look at the store, and at decisions.etcd_mb_per_hour.
      - {alertname: BerthDecisionsLost, eval_time: 40m}

  - name: claims stay on a host that was renamed; those that expire are fine
    interval: 1m
    input_series:
      - {series: 'berth_claims_orphaned{job="berth"}', values: 3x20}
      - {series: 'berth_claims_orphaned{job="quiet"}', values: 0x12 3x5 0 0}
    alert_rule_test:
      - alertname: BerthClaimsOrphaned
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, job: berth}
            exp_annotations:
              summary: 3 claims are on hosts or pools that are not listed, so room may be booked twice.

  - name: a failure would strand servers; a short spell, as in a rollout, is fine
    interval: 1m
    input_series:
      - {series: 'berth_headroom_stranded_servers{job="berth"}', values: 4x70}
      - {series: 'berth_headroom_stranded_servers{job="quiet"}', values: 0x30 4x40}
    alert_rule_test:
      - alertname: BerthNoHeadroom
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, job: berth}
            exp_annotations: {summary: One failure would leave 4 servers without a host. Run berth headroom.}

  - name: servers stay away from their data; a cloud without volumes is fine
    interval: 1m
    input_series:
      - {series: 'berth_locality_servers{job="berth"}', values: 100x400}
      - {series: 'berth_locality_servers_away{job="berth"}', values: 20x400}
      - {series: 'berth_locality_servers{job="quiet"}', values: 0x400}
      - {series: 'berth_locality_servers_away{job="quiet"}', values: 0x400}
    alert_rule_test:
      - alertname: BerthServersAwayFromData
        eval_time: 390m
        exp_alerts:
          - exp_labels: {severity: info, job: berth}
            exp_annotations: {summary: 20% of servers with volumes are away from them. Run berth locality.}

  - name: one boot meets a shim with a wrong token; a token that expired among many good calls is fine
    interval: 1m
    input_series:
      - {series: 'berth_http_requests_total{job="berth", route="/v1/nova/select", status="401"}', values: 0x9 1x50}
      - {series: 'berth_http_requests_total{job="quiet", route="/v1/nova/select", status="401"}', values: 0x9 1x50}
      - {series: 'berth_http_requests_total{job="quiet", route="/v1/nova/select", status="200"}', values: 0+10x60}
      - {series: 'berth_http_requests_total{job="quiet", route="/v1/cinder/select", status="403"}', values: 0x9 1x50}
      - {series: 'berth_http_requests_total{job="quiet", route="/v1/claims", status="401"}', values: 0+10x60}
    alert_rule_test:
      - {alertname: BerthShimNotAdmitted, eval_time: 8m}
      - alertname: BerthShimNotAdmitted
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: berth, route: /v1/nova/select}
            exp_annotations: &not_admitted
              summary: Berth refuses the token of Nova's or Cinder's scheduler, which places without it, and strict requests fail.
          - {exp_labels: {severity: critical, job: quiet, route: /v1/cinder/select}, exp_annotations: *not_admitted}
      - {alertname: BerthShimNotAdmitted, eval_time: 50m}

  - name: a queue stays full; one burst passes
    interval: 1m
    input_series:
      - {series: 'berth_attach_queue_full_total{job="berth", kind="node"}', values: 0+3x20}
      - {series: 'berth_attach_queue_full_total{job="berth", kind="server"}', values: 0x11 50x10}
    alert_rule_test:
      - alertname: BerthAttachQueueFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: berth, kind: node}
            exp_annotations: {summary: A node's attach queue keeps refusing operations. Run berth attachments queues.}

  - name: a host fails and stays disabled; a cloud where none ever failed is fine
    interval: 1m
    input_series:
      - {series: 'berth_rollout_last_failure_timestamp_seconds{job="berth"}', values: 0x9 600x90}
      - {series: 'berth_rollout_last_failure_timestamp_seconds{job="quiet"}', values: 0x100}
      - {series: 'berth_rollout_hosts_disabled{job="berth", cause="failed"}', values: 0x9 2x90}
      - {series: 'berth_rollout_hosts_disabled{job="quiet", cause="drained"}', values: 1x100}
    alert_rule_test:
      - alertname: BerthRolloutFailed
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: berth}
            exp_annotations: {summary: A host of a rollout has failed. Run berth rollout status.}
      - {alertname: BerthRolloutFailed, eval_time: 75m}
      - alertname: BerthHostLeftDisabled
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning, job: berth}
            exp_annotations:
              summary: A rollout has left 2 hosts disabled. Look at them, and run berth rollout start restore.
      - {alertname: BerthHostStillDrained, eval_time: 75m}

  - name: a rollout stalls, and a drained host is forgotten; an hour's hook is fine
    interval: 5m
    input_series:
      - {series: 'berth_rollout_stalled_seconds{job="berth"}', values: 0+300x30}
      - {series: 'berth_rollout_stalled_seconds{job="quiet"}', values: 0+300x12 0+300x12 0+300x12}
      - {series: 'berth_rollout_hosts_disabled{job="berth", cause="drained"}', values: 1x900}
    alert_rule_test:
      - alertname: BerthRolloutStalled
        eval_time: 125m
        exp_alerts:
          - exp_labels: {severity: warning, job: berth}
            exp_annotations: {summary: Nothing has happened in a rollout for over two hours. Run berth rollout status.}
      - alertname: BerthHostStillDrained
        eval_time: 73h
        exp_alerts:
          - exp_labels: {severity: info, job: berth}
            exp_annotations: {summary: Hosts have been drained for three days; 1 are now.}
