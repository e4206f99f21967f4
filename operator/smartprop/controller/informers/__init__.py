"""Our copy of Karmada's objects, and what keeps it current."""
