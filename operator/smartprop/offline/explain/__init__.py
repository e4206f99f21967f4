"""`smartprop explain`: what fits each cluster, and why one split was chosen."""
