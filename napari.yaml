name: napari-gops
display_name: GOPS
categories: [Segmentation, Measurement, IO]
contributions:
  commands:
    - id: napari-gops.motion
      title: Motion segmentation
      python_name: napari_gops.plugin.motion.widget:MotionWidget
    - id: napari-gops.faces
      title: Face clustering
      python_name: napari_gops.plugin.images.widgets:FaceWidget
    - id: napari-gops.shapes
      title: Shape clustering
      python_name: napari_gops.plugin.images.widgets:ShapeWidget
    - id: napari-gops.read
      title: Open a video, a folder of images, a saved run or a track file
      python_name: napari_gops.plugin.readers:get_reader
    - id: napari-gops.write_run
      title: Save the run
      python_name: napari_gops.plugin.writers:write_run
    - id: napari-gops.write_tracks
      title: Save the labelled tracks
      python_name: napari_gops.plugin.writers:write_tracks
    - id: napari-gops.write_measurements
      title: Save the measurements
      python_name: napari_gops.plugin.writers:write_measurements
    - id: napari-gops.write_masks
      title: Save the masks
      python_name: napari_gops.plugin.writers:write_masks
    - id: napari-gops.write_overlay
      title: Save an overlay video
      python_name: napari_gops.plugin.writers:write_overlay
    - id: napari-gops.arena
      title: Arena
      python_name: napari_gops.plugin.samples:arena
    - id: napari-gops.cells
      title: Cells
      python_name: napari_gops.plugin.samples:cells
    - id: napari-gops.pebbles
      title: Pebbles
      python_name: napari_gops.plugin.samples:pebbles
    - id: napari-gops.town_square
      title: Town square
      python_name: napari_gops.plugin.samples:town_square
    - id: napari-gops.tabletop
      title: Tabletop
      python_name: napari_gops.plugin.samples:tabletop
    - id: napari-gops.orbit
      title: Orbit
      python_name: napari_gops.plugin.samples:orbit
    - id: napari-gops.heads
      title: Heads
      python_name: napari_gops.plugin.images.samples:heads
    - id: napari-gops.outlines
      title: Outlines
      python_name: napari_gops.plugin.images.samples:outlines

  widgets:
    - {command: napari-gops.motion, display_name: Motion segmentation}
    - {command: napari-gops.faces, display_name: Face clustering}
    - {command: napari-gops.shapes, display_name: Shape clustering}

  menus:
    napari/layers/segment:
      - command: napari-gops.motion
    napari/layers/track:
      - command: napari-gops.motion
    napari/layers/classify:
      - command: napari-gops.faces
      - command: napari-gops.shapes

  readers:
    - command: napari-gops.read
      accepts_directories: true
      filename_patterns: [
        '*.3gp', '*.asf', '*.avi', '*.dv', '*.flv', '*.gif', '*.m2ts', '*.m4v', '*.mkv', '*.mov',
        '*.mp4', '*.mpeg', '*.mpg', '*.mts', '*.mxf', '*.ogv', '*.ts', '*.vob', '*.webm', '*.wmv',
        '*.y4m', '*.3g2', '*.cine', '*.dav', '*.divx', '*.f4v', '*.ivf', '*.m2t', '*.nut', '*.qt',
        '*.tod', '*.264', '*.265', '*.h264', '*.h265', '*.hevc', '*.m1v', '*.m2v', '*.mjpeg', '*.mjpg',
        '*.gops', '*.gopsc', '*.csv', '*.mat', '*.npz', '*.tsv'
      ]

  # napari picks a writer by layer type and ending alone. The double endings leave plain .csv and .tif
  # to its own writers, which serve every other layer.
  writers:
    - command: napari-gops.write_run
      display_name: run
      layer_types: [tracks*, points*, 'labels?']
      filename_extensions: [.gops]
    - command: napari-gops.write_run
      display_name: run
      layer_types: [image+, tracks+, points*, 'labels?']
      filename_extensions: [.gops]
    - command: napari-gops.write_tracks
      display_name: labelled tracks
      layer_types: [tracks*, points*]
      filename_extensions: [.tracks.csv]
    - command: napari-gops.write_measurements
      display_name: measurements
      layer_types: [tracks*, points*]
      filename_extensions: [.measurements.csv]
    - command: napari-gops.write_masks
      display_name: masks
      layer_types: [labels, 'image?']
      filename_extensions: [.masks.tif]
    - command: napari-gops.write_overlay
      display_name: overlay video
      layer_types: [tracks*, points*, 'labels?']
      filename_extensions: [.overlay.mp4]

  sample_data:
    - {command: napari-gops.arena, key: arena, display_name: Arena (eight animals)}
    - {command: napari-gops.cells, key: cells, display_name: Cells (fluorescent nuclei)}
    - {command: napari-gops.pebbles, key: pebbles, display_name: Pebbles (beetles that need teaching)}
    - {command: napari-gops.town_square, key: town_square, display_name: Town square (travelling camera)}
    - {command: napari-gops.tabletop, key: tabletop, display_name: Tabletop (still camera)}
    - {command: napari-gops.orbit, key: orbit, display_name: Orbit (panning camera)}
    - {command: napari-gops.heads, key: heads, display_name: Heads under a moving light}
    - {command: napari-gops.outlines, key: outlines, display_name: Affine copies of outlines}
