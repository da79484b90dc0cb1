"""Dominance, spread and the areas under fronts. Every objective is minimised."""
