"""Comparing methods: variants, seeds and their table."""
