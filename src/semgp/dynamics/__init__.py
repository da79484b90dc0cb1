"""Finding the differential equations behind a time series."""
