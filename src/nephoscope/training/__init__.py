"""Training, export, comparison and explanation."""
