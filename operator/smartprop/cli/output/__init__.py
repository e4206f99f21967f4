"""Tables, YAML, JSON and plots."""
