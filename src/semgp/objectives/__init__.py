"""Likelihoods, the score that sets a fit against its size, and the fitting of constants."""
