"""The public functions. Their keywords end here, as a model and a selector."""
