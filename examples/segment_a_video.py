"""Segment a clip in a script, and look at the result in napari."""

import napari

import napari_gops as gops
from napari_gops.plugin.samples import sample_path

result = gops.segment_video(sample_path("tabletop"))
for motion in result.motions:
    print(f"{result.name(motion)}: {(result.labels == motion).sum()} tracks")

viewer = napari.Viewer()
gops.show(viewer, result)

if __name__ == "__main__":
    napari.run()
