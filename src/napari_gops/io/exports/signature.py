"""How an exported file says that this package wrote it."""

SOFTWARE = "napari-gops"
