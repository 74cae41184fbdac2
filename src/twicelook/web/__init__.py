"""The workspace in a browser, and its JSON API: parse, call, present."""
