"""Alembic's scripts, which bring what earlier releases stored up to date."""
