"""Splits replicas across Karmada clusters by what will really run."""
