"""Listing photos: market profiles, checks, fixes, gates and verdicts."""
