"""Teach: marking objects on the canvas, and training a detector on them."""
