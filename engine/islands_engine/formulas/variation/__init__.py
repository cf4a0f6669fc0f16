"""Making formulas: at random, and guided by the data."""
