"""One adapter for each kind of workload, and what Karmada says of a workload."""
