"""The outer loop, and the ensemble behind `smooth`."""
