"""API clients, and list-and-watch."""
