"""Array types, argument checks and threads."""
