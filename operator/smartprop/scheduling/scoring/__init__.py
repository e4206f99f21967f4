"""What a split costs. `costs.py` lists the terms."""
