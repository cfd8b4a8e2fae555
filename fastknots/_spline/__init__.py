"""Splines as mathematics: bases, curves, penalties and calculus. Nothing here knows of data."""
