"""Exercises and listings for machine code."""
