"""What `smartprop doctor` checks."""
