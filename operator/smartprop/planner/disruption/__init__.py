"""Move: the only phase that stops running pods."""
