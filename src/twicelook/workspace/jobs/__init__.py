"""The queue: what a job is, the list of them, and the worker that does them."""
