"""How sure a curve and its knots are."""
