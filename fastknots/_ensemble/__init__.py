"""The two estimates that `smooth` blends. Their rows have been reweighted to an even noise variance."""
