"""From the best formulas that the search found to the ones that users are shown."""
