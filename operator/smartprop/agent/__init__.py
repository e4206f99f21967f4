"""Masked tabular Q-learning over the node simulator."""
