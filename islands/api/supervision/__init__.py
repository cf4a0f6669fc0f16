"""What the caller's process does while the islands search."""
