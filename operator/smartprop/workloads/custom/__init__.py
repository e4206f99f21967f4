"""Every kind that has no adapter of its own."""
