"""Structures: the outer form of a formula, inside which a search finds the rest."""
