"""One file for each of kube-scheduler's filters. `registry.py` lists them."""
