"""``bench runtime``: the same code and pictures under two or more Python environments."""
