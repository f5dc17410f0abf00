"""The moving scene: what departs from the background's motion."""
