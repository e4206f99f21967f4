# For the cluster that runs the operator's pods.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: smartprop
resources: [operator.yaml, network.yaml]
images:
  - {name: smartprop, newName: smartprop, newTag: 0.3.0}
configMapGenerator:
  - name: smartprop
    literals:
      - SMARTPROP_LOG_FORMAT=json
      # Any flag of `smartprop run` can be set here, such as:
      # - SMARTPROP_PROMETHEUS_URL=http://thanos-query.monitoring.svc:9090
