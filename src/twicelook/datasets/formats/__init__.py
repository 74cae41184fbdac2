"""A reader for each annotation format, and the list of them."""
