"""Losses other than least squares. Each turns rows into weighted least squares, which is all that a search sees."""
