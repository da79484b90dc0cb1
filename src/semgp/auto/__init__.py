"""The default search: evolved sums of terms, and beside them the recovery of exact laws."""
