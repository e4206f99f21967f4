# Whoever may view or edit a namespace may do so with its smart policies, as with its PropagationPolicies.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: smartprop-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - apiGroups: [smartprop.io]
    resources: [smartpropagationpolicies]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: smartprop-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
  - apiGroups: [smartprop.io]
    resources: [smartpropagationpolicies]
    verbs: [create, update, patch, delete, deletecollection]
