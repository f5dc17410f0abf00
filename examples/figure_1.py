"""The paper's Figure 1 from a real run: distances tighten as the mode moves. Writes figure_1.png.

Each circle is a GOPS point of generated heads. It keeps its direction from panel to panel, and lies as far
from the centre as the adapted measure (Eq. 2) puts it from the temporary mode.
"""

import numpy as np
from matplotlib.figure import Figure

from napari_gops import Progress
from napari_gops.faces.comparison import FaceParameters, compare
from napari_gops.faces.lighting import LIGHTING_DIM
from napari_gops.faces.synthetic import render_heads
from napari_gops.io.colours import label_rgba
from napari_gops.subspace.clustering import BANDWIDTH, mean_shift_for
from napari_gops.subspace.modes import seek_modes
from napari_gops.subspace.neighbours import Neighbourhood
from napari_gops.subspace.similarities import embed

images, person = render_heads(n_people=3, n_lights=64, height=48)
comparison = compare(images.astype(np.float32), FaceParameters(), Progress()).comparison
observations = embed(comparison.graph(Neighbourhood(32)), 25, Progress())
person = person[comparison.anchors]
start = 0
points = mean_shift_for(LIGHTING_DIM, BANDWIDTH).points(observations)
steps = list(seek_modes(points, starts=np.array([start]), share=BANDWIDTH))

own = person == person[start]
angles = 2 * np.pi * (person + np.random.default_rng(0).uniform(0.05, 0.95, len(person))) / person.max()
limit = 1.05 * np.sqrt(max(step.distances.max() for step in steps))
panels = {"(a) At the start": steps[0], "(b) After one shift": steps[1], "(c) At the mode": steps[-1]}

figure = Figure(figsize=(11, 4.2), layout="constrained")
for axes, (title, step) in zip(
    figure.subplots(1, 3, subplot_kw={"polar": True}), panels.items(), strict=True
):
    distances = np.sqrt(step.distances[0])
    axes.scatter(angles, distances, 24, facecolors="none", edgecolors=label_rgba(np.where(own, 3, 0)))
    axes.plot(0, 0, "k+")
    summary = f"mean distance: same person {distances[own].mean():.1f}, others {distances[~own].mean():.1f}"
    axes.set(title=title, xlabel=summary, xticks=[], yticklabels=[], rlim=(0, limit))
    print(f"{title}: {summary}")
figure.savefig("figure_1.png", dpi=110)
