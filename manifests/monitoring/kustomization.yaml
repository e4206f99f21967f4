# For a host cluster that runs the Prometheus Operator, and Grafana with its dashboard sidecar.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: smartprop
resources: [scrape.yaml, alerts.yaml]
configMapGenerator:
  - name: smartprop-dashboard
    files: [smartprop.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
