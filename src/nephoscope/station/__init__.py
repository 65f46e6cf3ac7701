"""A live camera: watching, history, safety, and the ways to ask about them."""
