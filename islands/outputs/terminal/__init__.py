"""A run as lines of text, live or finished."""
