"""From photos to items: which photos belong together, which one leads, and whether a listing is ready."""
