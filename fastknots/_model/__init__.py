"""What is being fitted, and the criteria that judge a fit."""
