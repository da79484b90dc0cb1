"""Model selection: every method's formulas are scored alike here, and one is chosen."""
