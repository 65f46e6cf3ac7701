"""The words for a sky: mask values, cover, oktas and types."""
