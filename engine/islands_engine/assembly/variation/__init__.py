"""Makes fresh programs and children."""
