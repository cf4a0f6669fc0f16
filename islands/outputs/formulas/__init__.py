"""A formula from a result: its values, its constants and its exports."""
