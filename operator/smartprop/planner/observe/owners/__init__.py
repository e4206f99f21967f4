"""Which smart policy decides for which workload."""
