"""Twicelook on AWS. `python -m deploy --help` lists the commands."""
