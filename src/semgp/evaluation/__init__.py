"""The interpreter, reuse of subtree outputs, derivatives and constant fitting."""
