# The further kinds of workload that smartprop knows. It reads one only while a policy selects it, so you may
# delete any rule. `smartprop doctor` prints the rule for a kind that is missing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: smartprop-kinds}
rules:
  - apiGroups: [""]
    resources: [pods, replicationcontrollers]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [apps.kruise.io]
    resources: [advancedcronjobs, broadcastjobs, clonesets, statefulsets, uniteddeployments]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [cronworkflows, rollouts, workflows]
    verbs: [get, list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [flink.apache.org]
    resources: [flinkdeployments]
    verbs: [get, list, watch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get, list, watch]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, notebooks, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [get, list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [get, list, watch]
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs, rayservices]
    verbs: [get, list, watch]
  - apiGroups: [sparkoperator.k8s.io]
    resources: [scheduledsparkapplications, sparkapplications]
    verbs: [get, list, watch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: smartprop-kinds}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: smartprop-kinds}
subjects: [{kind: ServiceAccount, name: smartprop, namespace: kube-system}]
