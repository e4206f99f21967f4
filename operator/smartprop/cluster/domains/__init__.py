"""Topology domains, and how many replicas are certain to start under limits on them."""
