apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: smartprop-member-reader}
rules:
  - apiGroups: [""]
    resources: [nodes, pods, namespaces, resourcequotas, limitranges]
    verbs: [list, watch]
  # Warnings say why pods are not created, or cannot mount a volume. Without them, only the words are lost.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  # From Kubernetes 1.36, these may stand behind an extended resource such as nvidia.com/gpu.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: smartprop-member-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: smartprop-member-reader}
subjects:
  # The name under which the operator arrives through Karmada's cluster proxy.
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "smartprop:reader"}
