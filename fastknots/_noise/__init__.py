"""The response under its loss, and the one model of its noise."""
