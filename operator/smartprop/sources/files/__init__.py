"""Manifests and dumps from files."""
