"""A pod template, as kube-scheduler and admission read it."""
