"""The run directory, and views of it."""
