"""Leave out a time stamp, name a motion by pointing at it, measure it, and save to the current folder."""

import napari
import numpy as np

import napari_gops as gops
from napari_gops.plugin.samples import sample_path

video = gops.open_video(sample_path("town_square"))
region = np.ones(video.shape[1:3], bool)
region[:30] = False  # where a time stamp would be
result = gops.segment_video(video, region=region)

# The bus covers x = 200, y = 200 in the first frame. Hold the tracks there to one motion, and refine.
tracks, positions = result.trajectories.at(0)
on_bus = tracks[np.linalg.norm(positions - (200, 200), axis=1) < 40]
bus = int(np.bincount(result.labels[on_bus]).argmax())
result = result.assign(on_bus, bus).refine().rename(bus, "Bus")

measurements = result.measure()
speed = np.nanmean(measurements.of(bus)["relative_speed"])
print(f"The bus passes the background at {speed:.0f} {measurements.units['relative_speed']}.")

result.save("town_square.gops")
result.export("town_square.measurements.csv", "measurements")

viewer = napari.Viewer()
gops.show(viewer, gops.load("town_square.gops"))
viewer.add_image(result.stabilised(bus), name="riding with the bus", rgb=True, visible=False)
viewer.window.add_plugin_dock_widget("napari-gops", "Motion segmentation")

if __name__ == "__main__":
    napari.run()
