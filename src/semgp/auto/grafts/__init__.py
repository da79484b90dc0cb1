"""Growing whole trees, by grafting on the subtrees that their nodes need."""
