"""Constrain: whether each workload may change, and where its replicas may go."""
