"""The database and the files behind it: runs, their items, and the history of both."""
