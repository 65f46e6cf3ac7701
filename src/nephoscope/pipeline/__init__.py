"""Frames to scenes to rows: the one way through, for every interface."""
