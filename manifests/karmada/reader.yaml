# Reading members through Karmada's cluster proxy. Bind no ServiceAccount or group here: a ServiceAccount
# works only if its groups are bound too, which would open the proxy to every ServiceAccount.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: smartprop-reader}
rules:
  - apiGroups: [cluster.karmada.io]
    resources: [clusters/proxy]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: smartprop-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: smartprop-reader}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "smartprop:reader"}]
