"""Sums of terms with fitted weights, as a problem with operators of its own for the engine."""
