"""Segmentation of real footage: find the background, judge the rest by its departure, then split it."""
