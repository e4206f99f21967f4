"""The shipped image, run as its manifests say. `make e2e-image` runs this."""
