"""What kube-scheduler, the ReplicaSet controller and Karmada do with a count."""
