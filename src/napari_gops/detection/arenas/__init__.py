"""Finding the arenas in a picture, and the animals that never move in them."""
