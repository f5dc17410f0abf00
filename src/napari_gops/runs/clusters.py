"""Clustered faces or shapes."""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_gops.io.cluster_exports import check_destination, check_table_name, copy_files
from napari_gops.io.images import Stills
from napari_gops.io.objects import LabelledObjects
from napari_gops.io.tables import write_table
from napari_gops.progress import Progress
from napari_gops.subspace.settings import ClusterSettings

LEAST_SURE = 0.1  # the share of each cluster that may be marked
DOUBTFUL, SURE = 0.2, 0.75  # confidences that are always marked, and never


@dataclass(frozen=True, eq=False, repr=False)
class ClusterResult:
    """A cluster for each image or object, in the order of `names`."""

    stills: Stills
    labels: np.ndarray
    """(N,) From 1, the largest cluster first. 0 marks an image that is blank or damaged."""
    confidence: np.ndarray
    """(N,) From 0 to 1."""
    thumbnails: np.ndarray
    """(N, H, W[, 3]) uint8"""
    settings: ClusterSettings
    unassigned: Mapping[str, str]
    """Why each image with the label 0 has it."""
    means: np.ndarray | None = None
    """(K, H, W) For faces, each cluster's mean image."""
    bases: np.ndarray | None = None
    """(K, 3, H, W) For faces, the orthonormal basis images of each cluster's lighting subspace."""

    @property
    def names(self) -> list[str]:
        """Each file's path within the folder, each object's label, or each index in a stack."""
        return self.stills.names

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max())

    @property
    def skipped(self) -> dict[str, str]:
        """The folder's stray files, with the reason for each."""
        return self.stills.skipped

    @property
    def least_sure(self) -> np.ndarray:
        """(N,) True for the members of each cluster that most deserve a look."""
        marked = np.zeros(len(self.labels), bool)
        for cluster in range(1, self.n_clusters + 1):
            members = self.members(cluster)
            marked[members[::-1][: int(np.ceil(LEAST_SURE * len(members)))]] = True
        return (self.labels > 0) & (self.confidence < np.where(marked, SURE, DOUBTFUL))

    @property
    def summary(self) -> str:
        text = f"{_counted(self.n_clusters, 'cluster')} among {_counted(len(self.labels), self._noun)}."
        if self.settings.n_clusters not in (None, self.n_clusters):
            text += f" They do not differ enough to make the {self.settings.n_clusters} asked for."
        return text

    def notes(self, most: int | None = None) -> list[str]:
        """The skipped and the unassigned: a line for each reason, with at most `most` names."""
        groups = defaultdict(list)
        for fate, reasons in (("Skipped", self.skipped), ("Unassigned", self.unassigned)):
            for name, reason in reasons.items():
                groups[f"{fate} ({reason})"].append(name)
        return [
            f"{heading}: {', '.join(names[:most])}"
            + (f" and {len(names) - most:,} more" if most and len(names) > most else "")
            for heading, names in groups.items()
        ]

    def members(self, cluster: int) -> np.ndarray:
        """The indices of a cluster's members, the surest first."""
        members = np.flatnonzero(self.labels == cluster)
        return members[np.argsort(-self.confidence[members], kind="stable")]

    def label_image(self) -> np.ndarray:
        """The label image that was clustered, with each object's cluster in place of its label."""
        if not isinstance(self.stills, LabelledObjects):
            raise ValueError("These are separate images, not the objects of one label image.")
        return self.stills.painted(self.labels)

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """A row for each image or object, then one for each stray file."""
        check_table_name(Path(path))
        columns = self.labels.tolist(), self.confidence.astype(float).round(3), self.least_sure.astype(int)
        rows = [
            (name, *cells, self.unassigned.get(name))
            for name, *cells in zip(self.names, *columns, strict=True)
        ]
        rows += [(name, None, None, None, reason) for name, reason in self.skipped.items()]
        write_table(path, ("name", "cluster", "confidence", "least_sure", "note"), rows)

    def copy_files(self, folder: str | os.PathLike[str], progress: Progress | None = None) -> None:
        """Copy the files into `cluster_1`, `cluster_2` and so on within a new or empty folder."""
        if self.stills.files is None:
            raise ValueError(
                "These images are not files of their own, so there is nothing to copy. Export a CSV."
            )
        check_destination(Path(folder), self.stills.origin)
        places = [f"cluster_{label}" if label else "unassigned" for label in self.labels]
        copies = zip(places, self.names, self.stills.files, strict=True)
        copy_files(
            Path(folder), {f"{place}/{name}": file for place, name, file in copies}, progress or Progress()
        )

    @property
    def _noun(self) -> str:
        return "object" if isinstance(self.stills, LabelledObjects) else "image"

    def __repr__(self) -> str:
        return f"<ClusterResult: {self.summary}>"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
