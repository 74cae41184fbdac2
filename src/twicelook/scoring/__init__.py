"""One matcher; metrics, error kinds and statistics derived from its match table."""
