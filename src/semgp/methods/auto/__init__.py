"""The default search: evolved sums of terms, and a hunt for exact laws beside it."""
