"""Motion segmentation in the viewer: results as layers, and the dock that makes and corrects them."""
