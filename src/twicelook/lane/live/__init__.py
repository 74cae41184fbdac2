"""A lane as it runs: frames and scans in, events out."""
