"""Formulas: expression trees that explain a table of numbers."""
