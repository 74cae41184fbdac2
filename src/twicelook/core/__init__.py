"""What every other package may use: errors, arrays, boxes, files, tables, keys and money."""
