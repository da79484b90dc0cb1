"""Reading features out of NumPy, pandas and Polars tables."""

from semgp.frames.frame import Frame, as_frame

__all__ = ["Frame", "as_frame"]
