"""The smartprop command."""
