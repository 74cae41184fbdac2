"""Which files a batch holds, the SKU and role of each, and what its outputs are called."""
