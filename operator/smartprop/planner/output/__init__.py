"""Conclude: the policies that should exist, and each status."""
