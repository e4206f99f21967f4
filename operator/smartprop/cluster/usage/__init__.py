"""What pods really use, as opposed to what they request."""
