"""Training of the finder and of the cut-out decoder. Run its modules from the folder above."""
