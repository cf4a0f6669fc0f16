"""Runs programs on an exercise's cases, and scores them."""
