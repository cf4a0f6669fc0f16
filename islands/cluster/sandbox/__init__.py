"""Keeps a run going, and stoppable, whatever the user's code does."""
