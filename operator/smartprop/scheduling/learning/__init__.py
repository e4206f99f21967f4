"""Learns the table that prices scarce nodes."""
