"""Work that no decision waits for."""
