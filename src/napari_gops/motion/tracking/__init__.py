"""Frames to feature tracks."""
