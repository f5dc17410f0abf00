"""Faces and shapes.

`yaleb/uncropped.npz` and `yaleb/cropped.npz` hold `images` (N, H, W) and `subject` (N,), numbered from 1.
The silhouettes are `eth80/CATEGORY/*.png`, and `mpeg7.npz`, which holds (20, H, W) masks for each class.
`photos/PERSON/*.jpg` are press photos.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from scoring import error, header, row

import napari_gops as gops
from napari_gops.faces import comparison as face_comparison
from napari_gops.faces.lighting import LIGHTING_DIM
from napari_gops.faces.synthetic import render_heads, render_meeting
from napari_gops.shapes import comparison as shape_comparison
from napari_gops.shapes.comparison import AFFINE_DIM
from napari_gops.shapes.silhouettes import landmarks, trimmed
from napari_gops.subspace import kinds, similarities
from napari_gops.subspace.settings import ClusterSettings

Case = tuple[np.ndarray, np.ndarray]  # images and their truth

TABLE_1_ORDER = 5, 8, 1, 10, 4, 2, 7, 9, 3, 6  # each of its subsets adds the next subject
METHODS = {"paper": "GOPS MS as written", "intrinsic": "Intrinsic MS", "nonlinear": "Nonlinear MS"}
BANDWIDTHS = 0.01, 0.025, 0.05, 0.1, 0.2  # shares of the points; each method gets its best


def shuffled(images: np.ndarray, truth: np.ndarray, chosen: Iterable, sizes: int | tuple = 64) -> Case:
    """At most so many images of each chosen class."""
    rng, chosen = np.random.default_rng(0), list(chosen)
    limits = zip(chosen, np.broadcast_to(sizes, len(chosen)), strict=True)
    kept = np.concatenate([rng.permutation(np.flatnonzero(truth == kind))[:size] for kind, size in limits])
    kept = rng.permutation(kept)
    return images[kept], np.unique(truth[kept], return_inverse=True)[1] + 1


def table_1(data: Path) -> list[Case]:
    faces = np.load(data / "yaleb/uncropped.npz")
    return [shuffled(faces["images"], faces["subject"], TABLE_1_ORDER[:count]) for count in range(2, 11)]


def crops(data: Path, counts: tuple = (2, 5, 9, 19), sizes: int | tuple = 64, slack: float = 0) -> list[Case]:
    """Runs of so many subjects. Each crop is off by up to `slack` times 2 pixels, 4 degrees and 5%."""
    faces, rng = np.load(data / "yaleb/cropped.npz"), np.random.default_rng(0)
    images, subject = faces["images"], faces["subject"]
    for image in images if slack else []:
        turn, growth, *shift = slack * rng.uniform(-1, 1, 4) * (4, 0.05, 2, 2)
        affine = cv2.getRotationMatrix2D((21, 24), turn, 1 + growth) + np.c_[np.zeros((2, 2)), shift]
        image[:] = cv2.warpAffine(image, affine, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    people = np.unique(subject)
    runs = [people[start : start + k] for k in counts for start in range(0, len(people) - k + 1, k)]
    return [shuffled(images, subject, run, sizes) for run in runs]


def eth80(data: Path, warp: bool = False) -> Case:
    """The masks and their categories, if `warp` then turned by any angle, stretched and sheared."""
    files, rng, masks = sorted(data.glob("eth80/*/*.png")), np.random.default_rng(0), []
    for file in files:
        mask = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
        if warp:
            linear = np.diag(rng.uniform(0.75, 1, 2)) + np.diag([rng.uniform(-0.15, 0.15)], 1)
            linear = linear @ cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)[:, :2]
            side = 3 * max(mask.shape) // 2
            mask = cv2.warpAffine(mask, np.c_[linear, side / 2 - linear @ mask.shape[::-1] / 2], (side, side))
        masks.append(mask > 127)
    return np.array(masks), np.array([file.parent.name for file in files])


def mpeg7(data: Path) -> Case:
    classes = dict(np.load(data / "mpeg7.npz"))
    return np.concatenate(list(classes.values())) > 0, np.repeat([f"mpeg7 {name}" for name in classes], 20)


def shapes(data: Path, warp: bool = False) -> Iterator[Case]:
    """Every four of the categories."""
    stack, category = eth80(data, warp)
    return (shuffled(stack, category, chosen) for chosen in combinations(np.unique(category), 4))


def at_best_bandwidth(cases: list[Case], dim: int, method: str) -> tuple[float, list[float]]:
    """The one bandwidth with the lowest mean error over these observations, and its errors."""
    errors = {}
    for share in BANDWIDTHS:
        models = (gops.GOPSMeanShift(len(set(t)), dim, method=method, bandwidth=share) for _, t in cases)
        errors[share] = [error(t, m.fit_predict(x) + 1) for m, (x, t) in zip(models, cases, strict=True)]
    return min(errors.items(), key=lambda item: np.mean(item[1]))


def as_in_paper(cases: Iterable[Case], describe=np.ravel) -> list[Case]:
    return [
        (similarities.principal_components(np.array([describe(image) for image in images], float)), truth)
        for images, truth in cases
    ]


def errors_of(cluster, cases: Iterable[Case]) -> list[float]:
    return [error(truth, cluster(images, len(set(truth))).labels) for images, truth in cases]


def faces_rivals(data: Path) -> None:
    """The paper's Table 1, by each method."""
    header("Faces, Table 1", "Bandwidth", *range(1, 10), "Mean")
    for method, name in METHODS.items():
        share, errors = at_best_bandwidth(as_in_paper(table_1(data)), LIGHTING_DIM, method)
        row(name, str(share), *(f"{value:.1f}" for value in errors), np.mean(errors))
    errors = errors_of(gops.cluster_faces, table_1(data))
    row("Default", "", *(f"{value:.1f}" for value in errors), np.mean(errors))


def shapes_rivals(data: Path) -> None:
    """The paper's shapes, by each method."""
    header("Shapes (best bandwidth)", "Upright", "Turned and stretched")
    sets = [as_in_paper(shapes(data, warp), landmarks) for warp in (False, True)]
    for method, name in METHODS.items():
        best = (at_best_bandwidth(cases, AFFINE_DIM, method) for cases in sets)
        row(name, *(f"{np.mean(errors):.1f} ({share})" for share, errors in best))


def scores(cluster, truth: np.ndarray) -> tuple[float, float, float]:
    """The error given the count, whether the count is found, and the error then."""
    count, found = len(set(truth)), cluster(None)
    is_right = len(set(found) - {0}) == count
    return error(truth, found if is_right else cluster(count)), 100.0 * is_right, error(truth, found)


def scores_of_comparison(comparison, grouping, truth: np.ndarray) -> tuple[float, float, float]:
    def cluster(count: int | None) -> np.ndarray:
        return kinds.group(comparison, grouping, ClusterSettings(n_clusters=count), gops.Progress()) + 1

    return scores(cluster, truth)


def accuracy(data: Path) -> None:
    """Faces at the defaults, with and without the count."""
    header("Faces", "Sets", "Error", "Auto: count right", "Auto: error", "Warned")
    suites = {
        "The paper's Table 1": table_1(data),
        "Aligned, 2 to 19 people": crops(data),
        "Aligned, 12 shots each": crops(data, sizes=12),
        "Rough, 3 or 6 people": crops(data, (3, 6), slack=1),
        "Twice as rough": crops(data, (3, 6), slack=2),
        "Rough, one person": crops(data, (1,), slack=1),
        "Rough, 12 shots each": crops(data, sizes=12, slack=1),
        "Rough, 64, 64, 30, 15 and 8 shots": crops(data, (5,), (64, 64, 30, 15, 8), slack=1),
        "50 generated people, 16 shots each": [render_heads(50, 16)],
    }
    for name, cases in suites.items():
        rows = []
        for images, truth in cases:
            result = gops.cluster_faces(images)
            found = scores(lambda count, r=result: (r.regroup(count) if count else r).labels, truth)
            rows.append((*found, 100.0 * bool(result.warning)))
        row(name, len(rows), *np.mean(rows, axis=0))


def finding(data: Path) -> None:
    """Faces within pictures."""
    header("Pictures", "Faces found", "Clusters", "Error", "Warned")
    photos = gops.cluster_faces(data / "photos")
    person = np.unique([name.split("/")[0] for name in photos.names], return_inverse=True)[1] + 1
    found = photos.labels > 0
    share = len(set(photos.pictures[found])) / (photos.pictures[-1] + 1)
    row(
        "Press photos",
        f"{share:.0%}",
        photos.n_clusters,
        error(person[found], photos.labels[found]),
        str(bool(photos.warning)),
    )
    for n_people, n_frames, seed in ((4, 60, 0), (3, 300, 1), (6, 60, 2)):
        frames, centres = render_meeting(n_people, n_frames, seed=seed)
        result = gops.cluster_faces(frames, settings=gops.FaceSettings(smallest_face=0.25))
        found = result.labels > 0
        middles = result.boxes[found].reshape(-1, 1, 2, 2).mean(2)
        person = np.linalg.norm(middles - centres[result.pictures[found]], axis=2).argmin(1) + 1
        name, share = f"{n_people} generated people, {n_frames} frames", found.sum() / n_people / n_frames
        row(
            name,
            f"{share:.0%}",
            result.n_clusters,
            error(person, result.labels[found]),
            str(bool(result.warning)),
        )


def faces_ablation(data: Path) -> None:
    """Without the count, on rough crops."""
    default = face_comparison.FaceParameters()
    registration, grouping = default.registration, default.grouping
    variants = {
        "Default": default,
        "No alignment": replace(default, registration=None),
        "No search over sizes": replace(default, registration=replace(registration, scales=(1,))),
        "No alignment to the subspace": replace(
            default, registration=replace(registration, subspace_steps=0)
        ),
        "No discount for like light": replace(default, light_discount=0),
        "No mode seeking: the starts alone": replace(default, grouping=replace(grouping, n_shifts=0)),
    }
    suites = {
        "64 shots": crops(data, (3,), slack=1),
        "24, twice as rough": crops(data, (3, 6), 24, slack=2),
        "12 shots": crops(data, (3, 6), 12, slack=1),
    }
    header("Error (count right)", *suites)
    for name, parameters in variants.items():
        cells = []
        for cases in suites.values():
            rows = []
            for images, truth in cases:
                faces = face_comparison.compare(images.astype(np.float32), parameters, gops.Progress())
                rows.append(scores_of_comparison(faces.comparison, parameters.grouping, truth))
            cells.append("{2:.1f} ({1:.0f}%)".format(*np.mean(rows, axis=0)))
        row(name, *cells)


def shapes_validation(data: Path) -> None:
    """Each variant on every set. Then each set by the variant that is best on sets of other classes."""
    default, stretch = shape_comparison.ShapeParameters(), gops.ShapeSettings().stretch
    variants = {
        "Default": (default, stretch),
        "No shape contexts": (replace(default, context_weight=0), stretch),
        "Gaps of larger eigenvalues count more": (
            replace(default, grouping=kinds.CutEvenly(clean_cut=0.4)),
            stretch,
        ),
        "8 directions": (replace(default, n_directions=8), stretch),
        "Stretch 0.4": (default, 0.4),
        "No mode seeking: the starts alone": (
            replace(default, grouping=kinds.CutEvenly(n_shifts=0)),
            stretch,
        ),
    }
    sources = {"ETH-80": eth80(data), "Turned and stretched": eth80(data, warp=True), "MPEG-7": mpeg7(data)}
    rng, sets = np.random.default_rng(0), []
    for source, (_, classes) in sources.items():
        names = np.unique(classes)
        drawn = (five for _ in range(4) for five in rng.permutation(names).reshape(-1, 5))
        sets += [
            (source, set(chosen)) for chosen in (drawn if source == "MPEG-7" else combinations(names, 4))
        ]

    def summary(name: str, figures: np.ndarray) -> None:
        means = (figures[[source == own for own, _ in sets]].mean(0) for source in sources)
        row(name, *("{:.1f}, {:.0f}%, {:.1f}".format(*mean) for mean in means))

    header("Error, count right, Auto's error", *sources)
    table = []
    for name, (parameters, stretch) in variants.items():
        described = {
            source: [shape_comparison.describe(trimmed(mask), stretch, parameters) for mask in masks]
            for source, (masks, _) in sources.items()
        }
        figures = []
        for source, chosen in sets:
            classes = sources[source][1]
            members, truth = shuffled(np.arange(len(classes)), classes, sorted(chosen))
            comparison = shape_comparison.compare(
                [described[source][i] for i in members], parameters, gops.Progress()
            )
            figures.append(scores_of_comparison(comparison, parameters.grouping, truth))
        table.append(np.array(figures))
        summary(name, table[-1])
    losses = np.array(table)[..., [0, 2]].sum(2)
    best = [losses[:, [not chosen & other for _, other in sets]].mean(1).argmin() for _, chosen in sets]
    summary("Cross-validated", np.array(table)[best, np.arange(len(sets))])


PARTS = accuracy, finding, faces_ablation, shapes_validation, faces_rivals, shapes_rivals
