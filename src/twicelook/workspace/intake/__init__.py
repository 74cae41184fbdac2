"""How files come in: uploaded, imported from disk, or drawn as samples."""
