"""Options that commands share, and the snapshot that they describe."""
