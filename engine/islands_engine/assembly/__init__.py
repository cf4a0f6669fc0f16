"""Programs for a small register machine."""
