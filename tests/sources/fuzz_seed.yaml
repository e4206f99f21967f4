# What test_fuzz.py damages: manifests first, then one cluster's objects. It uses most fields that we read.
apiVersion: smartprop.io/v1alpha1
kind: SmartPropagationPolicy
metadata: {name: shop, namespace: default}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, labelSelector: {matchLabels: {app: web}}}
    - {apiVersion: batch/v1, kind: Job}
  objective: Cost
  priority: 1
  moves: {maxUnavailable: 50%}
  placement:
    maxReplicasPerCluster: 9
    minReplicasPerCluster: 1
    headroomPercent: 5
    spreadConstraints: [{spreadByField: cluster, minGroups: 1, maxGroups: 2}]
    clusterTolerations: [{key: spot, operator: Exists, tolerationSeconds: 5}]
    clusterAffinity: {exclude: [b], fieldSelector: {matchExpressions: [{key: region, operator: In, values: [eu]}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}
  template:
    metadata: {labels: &labels {app: web}}
    spec:
      nodeSelector: {zone: x}
      runtimeClassName: safe
      tolerations: [{key: gpu, operator: Exists}]
      initContainers: [{restartPolicy: Always, resources: {limits: {cpu: 100m, memory: 64Mi}}}]
      containers: [{ports: [{hostPort: 80}], resources: {requests: {cpu: "1", memory: 1Gi}}}]
      topologySpreadConstraints:
        - {maxSkew: 1, minDomains: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: *labels}}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: rank, operator: Gt, values: ["1"]}]}]
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: rank, labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {generateName: train-, annotations: {smartprop.io/expected-seconds: "60"}}
spec: {parallelism: 2, completions: 4, template: {spec: {containers: [{resources: {requests: {cpu: 500m}}}]}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}}
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: a
  annotations:
    smartprop.io/prices: cpu=0.04, memory=0.005
    smartprop.io/speed: "1.5"
    smartprop.io/node-pools: '[{"allocatable": {"cpu": 4, "memory": "8Gi"}, "maxNodes": 3, "labels": {"pool": "p"}}]'
spec: {region: eu, zones: [x], taints: [{key: spot, effect: NoSchedule, timeAdded: 2024-01-01T00:00:00Z}]}
status: {conditions: [{type: Ready, status: "True", lastTransitionTime: 2024-01-01T00:00:00Z}]}
---
kind: NodeList
items:
  - metadata: {name: one, labels: {zone: x, rank: "2"}}
    spec: {taints: [{key: gpu, effect: NoSchedule}], unschedulable: false}
    status: {allocatable: {cpu: 8, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
  - metadata: {name: two, labels: {zone: x, rank: "3"}}
    status: {allocatable: {cpu: 8, memory: 16Gi, pods: 110, nvidia.com/gpu: 1}}
---
kind: Pod
metadata:
  name: web-h-1
  namespace: default
  creationTimestamp: 2024-01-01T00:00:00Z
  labels: {app: web, pod-template-hash: h}
  ownerReferences: [{kind: ReplicaSet, name: web-h}]
spec: {nodeName: one, containers: [{name: c, ports: [{hostPort: 80}], resources: {requests: {cpu: 1}}}]}
status: {phase: Running, containerStatuses: [{name: c, allocatedResources: {cpu: 2}}]}
---
kind: ResourceQuota
metadata: {name: q, namespace: default}
spec: {hard: {requests.cpu: 20, pods: 30}, scopes: [NotBestEffort]}
status: {used: {requests.cpu: 1, pods: 1}}
---
kind: LimitRange
metadata: {name: l, namespace: default}
spec: {limits: [{type: Container, default: {cpu: 2}, max: {cpu: 4}, maxLimitRequestRatio: {cpu: 4}}]}
---
kind: RuntimeClass
metadata: {name: safe}
overhead: {podFixed: {cpu: 50m}}
