"""The detector for a still camera: background subtraction."""
