"""The score of a set of knots, as machine code for four sets at once."""
