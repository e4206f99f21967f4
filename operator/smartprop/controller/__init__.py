"""The operator: watches, the loop and the writes."""
