"""Formulas and whole models in other languages, one module per format."""
