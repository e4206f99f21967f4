"""Clusters, nodes and their capacity at one moment, as arrays."""
