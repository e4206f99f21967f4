apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: smartprop}
spec:
  groups:
    - name: smartprop
      rules:
        - alert: SmartpropNoLeader
          expr: absent(smartprop_leader == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No smartprop replica is leading, so new workloads wait.
            description: Running workloads keep their split. Read the pods' logs and /readyz.
        - alert: SmartpropNotPlanning
          expr: max(smartprop_leader) == 1 unless time() - max(smartprop_last_plan_timestamp_seconds) < 180
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: The leader makes no plans, so new workloads wait.
            description: Read its log and /readyz.
        - alert: SmartpropNotReady
          expr: smartprop_ready == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The replica {{ $labels.instance }} is not ready.
            description: Its /readyz gives the cause.
        - alert: SmartpropReplicasUnplaced
          expr: max(smartprop_unplaced_replicas) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} replicas have no room to start, or are refused."
            description: Find the policies with `kubectl get spp -A`, then run `smartprop explain`.
        - alert: SmartpropHoldOld
          expr: max(smartprop_oldest_hold_seconds) > 900
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: A move has kept updates from a cluster for {{ $value | humanizeDuration }}.
            description: Find the policy with `kubectl get spp -A`, and check Karmada's scheduler.
        - alert: SmartpropPoliciesFaulty
          expr: >-
            max by (reason) (smartprop_policies{condition="Ready", status="False",
            reason=~"InvalidSpec|PlanningFailed|NotPropagated|UnknownKind|KindUnreadable|TooManyReplicas|WriteRefused|NameTaken|NewerFormat|NoEligibleCluster|Conflict|ClusterLost|MostClustersLost|ApplyFailed|PodsRefused|Unschedulable|WaitingForKarmada"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} policies are not Ready, with the reason {{ $labels.reason }}."
            description: Find them with `kubectl get spp -A`. Their Ready condition says what to do.
        - alert: SmartpropPoliciesDegraded
          expr: >-
            max by (reason) (smartprop_policies{condition="Degraded", status="True",
            reason=~"ApplyFailed|PodsRefused|Unschedulable|PodsFailing|ReplicasOverridden|BudgetBlocksDrains"}) > 0
          for: 15m
          labels: {severity: info}
          annotations:
            summary: "{{ $value }} policies are Degraded, with the reason {{ $labels.reason }}."
            description: Find them with `kubectl get spp -A`. Their Degraded condition says what to do.
        - alert: SmartpropClusterUnknown
          expr: max by (cluster) (smartprop_cluster_source{source="summary"}) == 1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.cluster }} has no usable or recent data, so it gets no more replicas."
            description: Run `smartprop doctor`.
        - alert: SmartpropErrors
          expr: sum by (part) (increase(smartprop_errors_total[10m])) > 2
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: smartprop keeps failing in the part {{ $labels.part }}.
            description: Read the leader's log.
        - alert: SmartpropPlanningSlow
          expr: histogram_quantile(0.9, sum by (le) (rate(smartprop_plan_duration_seconds_bucket[10m]))) > 10
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Plans take more than 10 s.
            description: Check that the leader's CPU is not throttled.
