"""Sums of evolved terms with fitted weights: the problem and the operators behind `auto`."""
