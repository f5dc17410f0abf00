"""Which way of finding objects suits a clip, and whether what it found can be trusted."""
