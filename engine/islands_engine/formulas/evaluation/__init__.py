"""The values of formulas, and their derivatives."""
