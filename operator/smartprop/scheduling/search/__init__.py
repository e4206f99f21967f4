"""Searches for moves of running replicas."""
