"""Place: clusters for new replicas, and for those that cannot start where they are."""
