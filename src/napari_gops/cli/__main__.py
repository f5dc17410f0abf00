import sys

from napari_gops.cli import main

if __name__ == "__main__":
    sys.exit(main())
