"""Guesses where pods start when a source hides node labels."""
