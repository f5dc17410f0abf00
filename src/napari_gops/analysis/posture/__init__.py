"""What the outlines and the pictures show of a body: its axis, head, ends, shape and change."""
