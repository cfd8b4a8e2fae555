"""Losses. Each gives its deviance with two derivatives in η, and no solver knows one by name."""
