"""`smartprop fleet`: capacity, drains and moves."""
