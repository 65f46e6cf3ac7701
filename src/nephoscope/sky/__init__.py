"""Sky types, cover, oktas and geometry. No I/O."""
