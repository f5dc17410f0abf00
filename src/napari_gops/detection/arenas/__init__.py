"""Finding the arenas in a picture."""
