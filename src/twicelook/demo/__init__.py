"""Samples drawn by our own code, for trying Twicelook without any data."""
