"""The ways of deciding which knots a fit gets."""
