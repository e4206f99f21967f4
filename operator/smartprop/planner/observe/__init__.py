"""Observe: what is there, and what capacity is spoken for."""
