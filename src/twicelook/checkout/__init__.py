"""Counting products: the catalog, the detection methods and their agent."""
