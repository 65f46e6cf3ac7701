"""The camera model, and where the sun, moon and stars are. No I/O."""
