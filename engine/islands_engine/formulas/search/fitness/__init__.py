"""The search for formulas that the user's own function judges, with no table."""
