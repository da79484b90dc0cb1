"""The papers' methods and our presets, composed from operators, and how they fit a table."""
