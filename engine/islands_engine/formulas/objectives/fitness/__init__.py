"""Formulas that are judged by the user's own function, with no table."""
