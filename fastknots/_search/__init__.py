"""The best places for a number of knots."""
