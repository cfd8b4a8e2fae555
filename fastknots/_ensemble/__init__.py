"""The members that `smooth` averages, and their blend as one spline."""
