"""Labelled samples: layouts, masks, splits and checks."""
