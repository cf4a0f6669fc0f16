"""Breeds and scores programs. Knows no Ray, run directory, clock or terminal."""
