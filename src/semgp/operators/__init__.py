"""Selection, variation and survival. The built-in ones use the interface that users get."""
