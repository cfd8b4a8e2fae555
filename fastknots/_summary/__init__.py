"""Data of any size, reduced to a few thousand weighted rows."""
