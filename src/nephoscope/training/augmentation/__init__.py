"""Augmentation: plain, and through made-up cameras."""
