"""Which pieces are one object, in one frame and through time."""
