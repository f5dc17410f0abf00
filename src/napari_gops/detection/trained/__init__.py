"""A small network that is trained from a few boxes. Only `network` and `training` need PyTorch."""
