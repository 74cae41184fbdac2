"""Fitting the spotter. The only code of the package that trains, and it needs the [torch] extra."""
