"""Models of kube-scheduler and of Karmada."""
