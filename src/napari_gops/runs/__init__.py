"""Whole jobs: from a path or an array to a result that can be corrected and saved."""
