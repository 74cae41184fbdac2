"""Pure measurements on arrays, and finding and masking products. No thresholds of any market live here."""
