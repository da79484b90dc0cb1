"""Named searches, composed from operators."""
