"""Rows, a model and knots to a curve, and what its residuals say of the noise."""
