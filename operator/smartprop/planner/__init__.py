"""Plans every policy against one snapshot."""
