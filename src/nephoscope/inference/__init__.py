"""The model file: its card, its session and its raw outputs."""
