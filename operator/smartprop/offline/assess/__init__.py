"""`smartprop assess`: what the operator would do with a fleet that Karmada's own policies run."""
