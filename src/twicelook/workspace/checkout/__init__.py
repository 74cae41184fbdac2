"""Catalogs, datasets and their labels, methods' predictions, and comparisons of those."""
