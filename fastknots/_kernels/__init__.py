"""Compiled code. Nothing here imports from the rest of the package."""
