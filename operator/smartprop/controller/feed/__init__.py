"""Keeps each cluster's picture current."""
