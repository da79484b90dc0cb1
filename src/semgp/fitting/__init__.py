"""The one path from data, settings and a budget to a front of formulas, for every method."""
