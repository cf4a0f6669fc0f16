"""Fits the named constants of a formula that the user writes, with no search for its form."""
