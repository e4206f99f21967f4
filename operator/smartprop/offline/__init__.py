"""The planner on files or on one live read, with output that nobody writes."""
