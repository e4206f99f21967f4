apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: smartprop
resources: [../../../manifests/host]
images:
  - {name: smartprop, newTag: e2e}
configMapGenerator:
  - name: smartprop
    behavior: merge
    literals:
      - SMARTPROP_PROMETHEUS_URL=http://prometheus.monitoring.svc:9090
