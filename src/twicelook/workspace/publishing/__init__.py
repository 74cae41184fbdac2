"""Read-only snapshots of the runs that may be shown."""
