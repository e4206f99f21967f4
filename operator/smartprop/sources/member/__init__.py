"""A member's state from its own API."""
