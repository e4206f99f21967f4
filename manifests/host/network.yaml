# /metrics names the member clusters and asks for no credentials. A kubelet's probes pass any policy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: smartprop}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: smartprop}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: health}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
        - namespaceSelector:
            matchLabels: {smartprop.io/scrape: "true"}
