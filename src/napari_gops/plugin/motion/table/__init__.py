"""The table of objects, its choice of columns, and how they are measured."""
