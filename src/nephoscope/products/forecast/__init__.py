"""Cloud motion, and what follows from it for the next minutes."""
