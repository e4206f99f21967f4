"""placement.workloadAffinity: workloads that stay together, and those that stay apart."""
