"""Members' nodes and pods, from kube-state-metrics and node-exporter or cAdvisor."""
