"""The exhaustive search of short formulas, for tables of few rows and columns."""
