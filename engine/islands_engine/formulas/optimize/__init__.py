"""Fitting and trimming the constants of a candidate."""
