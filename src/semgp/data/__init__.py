"""Reading features out of NumPy, pandas and Polars tables."""

from semgp.data.frame import Frame, as_frame

__all__ = ["Frame", "as_frame"]
