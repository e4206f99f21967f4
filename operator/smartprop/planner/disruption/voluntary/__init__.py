"""Moves that the optimiser proposes, for workloads that opted in."""
