"""Programs as flat postfix sequences, and the primitives they are made of."""
