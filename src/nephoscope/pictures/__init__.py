"""Overlays, charts and rendered skies."""
