"""Finding a camera's view of the sky from its own frames."""
