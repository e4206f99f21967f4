apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: smartprop}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: smartprop}
  podMetricsEndpoints:
    - port: health
      interval: 30s
      # `cluster` names a member. A label of that name for the host cluster must not replace it.
      honorLabels: true
