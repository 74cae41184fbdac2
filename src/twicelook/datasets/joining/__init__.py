"""Putting labels and predictions on the same images, SKUs and pixels."""
