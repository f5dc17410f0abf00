"""Tracks from other programs."""
