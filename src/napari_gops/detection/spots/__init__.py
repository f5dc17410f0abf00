"""Bright or dark spots in single frames, such as nuclei, beads and particles. They need not move."""
