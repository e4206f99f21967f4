"""What `make generate` writes from the models: the CRDs, and the manual's page of fields."""
