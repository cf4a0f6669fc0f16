"""The user's Python: its files, its functions, and telling whether they have changed."""
