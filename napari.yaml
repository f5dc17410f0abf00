name: napari-gops
display_name: GOPS
