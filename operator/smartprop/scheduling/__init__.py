"""The agent: masked tabular Q-learning over a model of kube-scheduler."""
