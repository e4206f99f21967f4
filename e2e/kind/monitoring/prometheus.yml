global: {scrape_interval: 1s, scrape_timeout: 1s, evaluation_interval: 1s}
rule_files: [idle-nodes.yml]
scrape_configs:
  - job_name: kube-state-metrics
    file_sd_configs: [{files: [members.yaml]}]
