"""Geometric semantic GP and SLIM, which keep each member's outputs and build its formula last."""
