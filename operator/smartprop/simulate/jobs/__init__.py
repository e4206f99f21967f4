"""The same for scenarios of Jobs."""
