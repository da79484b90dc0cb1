"""Fitting a formula that the user gives, with its parameters and unknown functions."""
