"""Results as spreadsheets, pages and files that can be verified."""
