"""The languages that a result is exported in."""
