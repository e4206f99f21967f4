"""Takes a namespace's running objects from the policy that holds them."""
