"""Variations that look at the data."""
