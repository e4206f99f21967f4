"""What a cycle knows of the clusters and their nodes."""
