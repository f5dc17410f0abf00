"""Outlines that are stored: followed from a click, painted, or learned."""
