"""The adapters. `registry.py` in the package above lists them."""
