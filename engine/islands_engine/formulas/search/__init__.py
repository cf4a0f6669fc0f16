"""The default search on a table: its eras, and what becomes of a candidate and of a finalist."""
