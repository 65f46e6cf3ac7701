"""Finding frames, decoding them to 8-bit RGB, and reading their clocks."""
