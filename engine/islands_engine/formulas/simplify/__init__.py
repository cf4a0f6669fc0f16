"""Simplifying, quickly enough to do it to every candidate."""
