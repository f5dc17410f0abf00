"""Videos, stacks and folders of frames as lazy arrays."""
