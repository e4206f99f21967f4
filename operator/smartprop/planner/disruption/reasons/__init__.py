"""Why running replicas should move. `registry.py` lists the reasons."""
