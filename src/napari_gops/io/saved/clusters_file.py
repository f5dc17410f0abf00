"""The .gopsc file: a zip archive of clusters.json and .npy arrays, as docs/formats.md describes."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, NonNegativeFloat

from napari_gops.arrays import freeze_arrays
from napari_gops.faces import FaceSettings
from napari_gops.io.atomic import atomic_path
from napari_gops.io.errors import reading
from napari_gops.io.extensions import CLUSTERS_EXTENSION, has_extension
from napari_gops.io.saved.archive import newer_file, read_arrays, require, write_arrays
from napari_gops.io.saved.video_link import path_from, places_of
from napari_gops.io.stills.images import Boxes, Stills
from napari_gops.io.stills.label_images import LabelledObjects
from napari_gops.progress import Progress
from napari_gops.shapes import ShapeSettings
from napari_gops.subspace.features import FeatureSettings
from napari_gops.subspace.neighbours import Comparison
from napari_gops.subspace.settings import ClusterSettings
from napari_gops.version import __version__

FORMAT_VERSION = 1
_HEADER = "clusters.json"
_MODELS: dict[Any, type[ClusterSettings]] = {
    "faces": FaceSettings,
    "shapes": ShapeSettings,
    "features": FeatureSettings,
}
_BOX_ARRAYS = ("pictures", "boxes", "picture_sizes", "tracks")


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """All that a file holds: the data of a `ClusterResult`."""

    stills: Stills
    labels: np.ndarray
    confidence: np.ndarray
    thumbnails: np.ndarray
    settings: ClusterSettings
    unassigned: Mapping[str, str]
    _: KW_ONLY
    corrected: np.ndarray
    comparison: Comparison
    """Kept so that the images can be grouped again without being read again."""
    compared: np.ndarray
    """The index of the image in each row of the comparison."""
    observations: np.ndarray | None = None
    """What is grouped in place of the comparison, if the settings ask for the paper's way."""
    cluster_names: Mapping[int, str] = field(default_factory=dict)
    warning: str | None = None
    remarks: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        freeze_arrays(self)


class SavedStills(Stills):
    """The images of a saved clustering, of which only the thumbnails are at hand."""

    def __init__(self, origin: Path, header: "_Header", thumbnails: np.ndarray, boxes: Boxes | None) -> None:
        super().__init__(origin, header.names, [thumbnails.shape[1:3]], header.skipped)
        self._thumbnails, self.boxes = thumbnails, boxes
        if header.files is not None and origin.is_dir():
            self.files = [origin / name for name in header.files]

    def read(self, index: int) -> np.ndarray:
        return self._thumbnails[index]


class _Header(BaseModel):
    format_version: int
    package_version: str
    kind: Literal["faces", "shapes", "features"]
    settings: dict[str, Any]
    source: str | None
    source_from_here: str | None
    names: list[str]
    files: list[str] | None
    skipped: dict[str, str]
    unassigned: dict[str, str]
    cluster_names: dict[int, str]
    warning: str | None
    remarks: tuple[str, ...]
    resolution: NonNegativeFloat


def check_clusters_name(path: Path) -> None:
    """So that a slip cannot write the clustering over an original."""
    if not has_extension(path, (CLUSTERS_EXTENSION,)):
        raise ValueError(f"{path.name} is no name for a saved clustering. End it in {CLUSTERS_EXTENSION}.")


def write_clusters(path: Path, clustering: Clustering, progress: Progress) -> None:
    check_clusters_name(path)
    stills, source = clustering.stills, clustering.stills.path
    header = _Header(
        format_version=FORMAT_VERSION,
        package_version=__version__,
        kind=next(kind for kind, model in _MODELS.items() if isinstance(clustering.settings, model)),
        settings=clustering.settings.model_dump(),
        source=None if source is None else str(source.absolute()),
        source_from_here=None if source is None else path_from(path.resolve().parent, source),
        names=stills.names,
        files=[file.relative_to(stills.origin).as_posix() for file in stills.files or ()] or None,
        skipped=stills.skipped,
        unassigned=dict(clustering.unassigned),
        cluster_names=dict(clustering.cluster_names),
        warning=clustering.warning,
        remarks=clustering.remarks,
        resolution=clustering.comparison.resolution,
    )
    own = ("labels", "confidence", "corrected", "thumbnails", "compared", "observations")
    arrays = {name: getattr(clustering, name) for name in own}
    arrays |= {"distances": clustering.comparison.distances, "anchors": clustering.comparison.anchors}
    arrays |= dict(zip(_BOX_ARRAYS, stills.boxes or (), strict=False))
    arrays["label_image"] = stills.origin if isinstance(stills, LabelledObjects) else None
    with (
        atomic_path(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_HEADER, json.dumps(header.model_dump(), indent=2))
        write_arrays(archive, arrays, progress)


def read_clusters(path: Path) -> Clustering:
    with reading(path, "a saved clustering"), zipfile.ZipFile(path) as archive:
        if _HEADER not in archive.namelist():
            raise ValueError(f"it has no {_HEADER}")
        fields = json.loads(archive.read(_HEADER))
        if fields["format_version"] <= FORMAT_VERSION:
            return _clustering(_Header.model_validate(fields), read_arrays(archive), path.resolve())
    raise newer_file(path, fields)


def _clustering(header: _Header, arrays: dict[str, np.ndarray], path: Path) -> Clustering:
    count, compared, anchors = len(header.names), arrays["compared"], arrays["anchors"]
    for name in ("labels", "confidence", "corrected", "thumbnails", *_BOX_ARRAYS):
        require(name not in arrays or len(arrays[name]) == count, name)
    require(arrays["labels"].dtype.kind == "i" and arrays["labels"].min() >= 0, "labels")
    require(arrays["distances"].shape == (len(compared), len(anchors)), "distances")
    require(np.isin(compared, range(count)).all() and np.isin(anchors, range(len(compared))).all(), "anchors")
    # Copies are written at these paths, so none may lead out of its folder.
    files = [Path(name) for name in header.files or ()]
    require(
        not any(file.anchor or ".." in file.parts for file in files) and len(files) in (0, count), "files"
    )

    source = path
    if header.source is not None:
        source = next(
            iter(places_of(header.source, header.source_from_here, path.parent)), Path(header.source)
        )
    boxes = Boxes(*(arrays[name] for name in _BOX_ARRAYS)) if "boxes" in arrays else None
    stills: Stills = SavedStills(source, header, arrays["thumbnails"], boxes)
    if "label_image" in arrays:
        stills = LabelledObjects(arrays["label_image"])
        require(stills.names == header.names, "objects")
    return Clustering(
        stills,
        arrays["labels"],
        arrays["confidence"],
        arrays["thumbnails"],
        _MODELS[header.kind].model_validate(header.settings, extra="ignore"),
        header.unassigned,
        corrected=arrays["corrected"],
        comparison=Comparison(arrays["distances"], anchors, header.resolution),
        compared=compared,
        observations=arrays.get("observations"),
        cluster_names=header.cluster_names,
        warning=header.warning,
        remarks=header.remarks,
    )
