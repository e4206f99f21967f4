"""The SmartPropagationPolicy resource, from which crds/ is generated."""
