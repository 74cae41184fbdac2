"""Recorded clips, and the lanes that a server runs."""
