"""Motion segmentation, and clustering of faces and shapes, by mode seeking over subspaces."""

import lazy_loader

from napari_gops.version import __version__ as __version__

# Each name in the stub loads on first use: napari starts without OpenCV, and scripts run without Qt.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
