"""Measuring a photo, and naming what is wrong with it for a market."""
