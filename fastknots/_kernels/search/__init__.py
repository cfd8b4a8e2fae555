"""Compiled moves, each of which scores its own candidates."""
