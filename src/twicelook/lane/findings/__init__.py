"""What was seen against what was scanned, and the evidence for each difference."""
