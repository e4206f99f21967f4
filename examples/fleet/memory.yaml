# The parts of `kubectl get nodes,pods -A -o yaml` that matter, for an idle cluster.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: memory-1}
    status:
      allocatable: {cpu: "4", memory: 32Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata: {name: memory-2}
    status:
      allocatable: {cpu: "4", memory: 32Gi, pods: "110"}
