"""Admit: Jobs wait until all their pods fit one cluster."""
