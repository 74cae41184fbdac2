"""Measurements that users can repeat on their own photos."""
