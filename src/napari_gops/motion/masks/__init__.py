"""Each object's pixels."""
