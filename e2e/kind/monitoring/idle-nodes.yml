# kind's nodes share one machine and a test's nodes have none, so node-exporter would say nothing of use.
# These rules report every node as idle in its place.
groups:
  - name: idle-nodes
    rules:
      - record: node_memory_MemTotal_bytes
        expr: max by (job, cluster, node) (kube_node_status_allocatable{resource="memory"})
      - record: node_memory_MemAvailable_bytes
        expr: node_memory_MemTotal_bytes
      - record: node_cpu_seconds_total
        labels: {cpu: "0", mode: idle}
        expr: max by (job, cluster, node) (kube_node_info) * time()
      - record: node_cpu_seconds_total
        labels: {cpu: "0", mode: user}
        expr: max by (job, cluster, node) (kube_node_info) * 0
