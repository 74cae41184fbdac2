"""What lasts: runs with their items, the files behind them, jobs, reviews and snapshots."""
