"""The breeding kernel and the loops around it."""
