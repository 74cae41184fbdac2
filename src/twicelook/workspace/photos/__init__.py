"""Sellers' batches: checking them, arranging their items, and what a person decides of a photo."""
