"""A teacher, and the pseudo-labels that it gives."""
