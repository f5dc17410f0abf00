"""Frames to trajectories, trajectories to labels, labels to masks."""
