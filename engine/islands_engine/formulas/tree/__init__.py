"""Formulas as trees and as text: nodes, operators, parsing and printing."""
