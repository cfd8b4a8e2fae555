"""Ways of placing knots, and of choosing how many."""
