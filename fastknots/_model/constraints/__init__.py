"""Limits on the curve. Each is a set of linear conditions on its coefficients, so it holds at every x."""
