"""Turns Karmada's policies into smart ones, and says what that changes."""
