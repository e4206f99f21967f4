apiVersion: v1
kind: ServiceAccount
metadata: {name: smartprop-reader, namespace: kube-system}
---
apiVersion: v1
kind: Secret
metadata:
  name: smartprop-reader-token
  namespace: kube-system
  annotations: {kubernetes.io/service-account.name: smartprop-reader}
type: kubernetes.io/service-account-token
