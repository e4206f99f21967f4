"""Which waiting Jobs start, and where."""
