"""Which formulas a run may consider: the template, its parameters, constraints and units."""
