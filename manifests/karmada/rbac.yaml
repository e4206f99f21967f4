apiVersion: v1
kind: ServiceAccount
metadata: {name: smartprop, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: smartprop}
rules:
  - apiGroups: [smartprop.io]
    resources: [smartpropagationpolicies, clustersmartpropagationpolicies]
    verbs: [get, list, watch]
  - apiGroups: [smartprop.io]
    resources: [smartpropagationpolicies/status, clustersmartpropagationpolicies/status]
    verbs: [patch]
  - apiGroups: [policy.karmada.io]
    resources: [propagationpolicies, clusterpropagationpolicies]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy.karmada.io]
    resources: [overridepolicies, clusteroverridepolicies]
    verbs: [list, watch]
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings]
    verbs: [get, list, watch]
  - apiGroups: [work.karmada.io]
    resources: [clusterresourcebindings]
    verbs: [list, watch]
  - apiGroups: [config.karmada.io]
    resources: [resourceinterpretercustomizations, resourceinterpreterwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [cluster.karmada.io]
    resources: [clusters]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  # For doctor, which says if one is missing.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames:
      - smartprop-claims
      - smartprop-claims-fleet-wide
      - smartprop-cluster-claims
      - smartprop-job-runs-once
      - smartprop-own-job
      - smartprop-replica-limit
    verbs: [get]
  # It reads members as this user. See reader.yaml.
  - apiGroups: [""]
    resources: [users]
    resourceNames: ["smartprop:reader"]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: smartprop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: smartprop}
subjects: [{kind: ServiceAccount, name: smartprop, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: smartprop-lease, namespace: kube-system}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [smartprop]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: smartprop-lease, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: smartprop-lease}
subjects: [{kind: ServiceAccount, name: smartprop, namespace: kube-system}]
---
apiVersion: v1
kind: Secret
metadata:
  name: smartprop-token
  namespace: kube-system
  annotations: {kubernetes.io/service-account.name: smartprop}
type: kubernetes.io/service-account-token
