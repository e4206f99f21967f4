apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: monitoring
resources: [server.yaml]
configMapGenerator:
  - {name: prometheus, files: [prometheus.yml, idle-nodes.yml]}
