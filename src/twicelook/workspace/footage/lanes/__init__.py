"""The lanes that a server runs, their stored events, and their findings in Review."""
