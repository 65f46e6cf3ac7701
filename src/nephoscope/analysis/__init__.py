"""The model file, and the one way from a frame to an observation."""
