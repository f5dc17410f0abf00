"""Clustered faces, shapes or features."""

import os
from collections import defaultdict
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from napari_gops.faces import FaceSettings
from napari_gops.faces.detection import Detection, successions
from napari_gops.faces.lighting import basis_images
from napari_gops.io.exports.clusters import check_destination, check_table_name, copy_files, folder_names
from napari_gops.io.names import composed
from napari_gops.io.saved.clusters_file import Clustering, read_clusters, write_clusters
from napari_gops.io.stills.label_images import LabelledObjects
from napari_gops.io.stills.thumbnails import LUMA
from napari_gops.io.tables import cells, write_table
from napari_gops.progress import Progress
from napari_gops.runs import cluster_edits as edits
from napari_gops.subspace.settings import MAX_CLUSTERS

LEAST_SURE = 0.1  # the share of each cluster that may be marked
DOUBTFUL, SURE = 0.2, 0.75  # confidences that are always marked, and never
REMOVED = "removed by the user"
NEARLY_FULL = 0.9 * MAX_CLUSTERS
CROWDED = (
    f"About {MAX_CLUSTERS} clusters are the most that are looked for, so some of these may hold several "
    "kinds. Split those, or cluster the images in parts."
)
SUCCEEDED = "Perhaps one person, to be merged (one face took the other's place)"


@dataclass(frozen=True, eq=False, repr=False)
class ClusterResult(Clustering):
    """A cluster for each image, face or object, in the order of `names`.

    A result never changes. Each correction returns a new one, in which the clusters keep their numbers.

    Attributes
    ----------
    labels : (N,) int
        From 1, at first with the largest cluster first. 0 marks an image that is in none.
    confidence : (N,) float
        From 0 to 1.
    corrected : (N,) bool
        Whether the user set the label.
    thumbnails : (N, H, W[, 3]) uint8
        As on the contact sheet.
    unassigned : dict
        Why each image with the label 0 has it, by its name.
    warning : str or None
        Why the clusters are not to be trusted, if they are not.
    settings : FaceSettings, ShapeSettings or FeatureSettings

    Examples
    --------
    >>> import napari_gops as gops
    >>> result = gops.cluster_features([[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]], 2)
    >>> result = result.rename(1, "small").assign([3], 1)
    >>> result.labels.tolist(), result.name(1)
    ([1, 1, 1, 1, 2, 2], 'small')
    >>> result.merge(2, into=1)
    <ClusterResult: 1 cluster among 6 images.>
    """

    @property
    def names(self) -> list[str]:
        """Each file's path within the folder, each object's label, or each index in a stack."""
        return self.stills.names

    @property
    def clusters(self) -> list[int]:
        """The labels in use, without 0."""
        return np.unique(self.labels[self.labels > 0]).tolist()

    @property
    def n_clusters(self) -> int:
        return len(self.clusters)

    @property
    def skipped(self) -> dict[str, str]:
        """The folder's stray files, with the reason for each."""
        return self.stills.skipped

    @property
    def pictures(self) -> np.ndarray | None:
        """(N,) If faces were found in photos or frames, the index of the one that each is in."""
        return None if self.stills.boxes is None else self.stills.boxes.pictures

    @property
    def boxes(self) -> np.ndarray | None:
        """(N, 4) If faces were found, the left, top, right and bottom of each. NaN where there is none."""
        return None if self.stills.boxes is None else self.stills.boxes.corners

    @cached_property
    def means(self) -> np.ndarray | None:
        """(K, H, W) For faces, the mean image of each of `clusters`."""
        return self._for_each_person(lambda faces: faces.mean(0))

    @cached_property
    def bases(self) -> np.ndarray | None:
        """(K, 3, H, W) For faces, the orthonormal basis images of each cluster's lighting subspace."""
        return self._for_each_person(basis_images)

    @property
    def least_sure(self) -> np.ndarray:
        """(N,) True for the members of each cluster that most deserve a look."""
        marked = np.zeros(len(self.labels), bool)
        for members in map(self.members, self.clusters):
            marked[members[::-1][: int(np.ceil(LEAST_SURE * len(members)))]] = True
        return (self.labels > 0) & (self.confidence < np.where(marked, SURE, DOUBTFUL))

    @property
    def summary(self) -> str:
        """The counts, in a sentence."""
        things = _counted(len(self.labels), "object" if isinstance(self.stills, LabelledObjects) else "image")
        if (boxes := self.stills.boxes) is not None:
            n_faces = np.isfinite(boxes.corners[:, 0]).sum()
            things = f"{_counted(n_faces, 'face')} in {_counted(boxes.pictures[-1] + 1, 'picture')}"
        text = f"{_counted(self.n_clusters, 'cluster')} among {things}"
        text += ", not to be trusted." if self.warning else "."
        if self.n_clusters < (self.settings.n_clusters or 0):
            text += f" They do not differ enough to make the {self.settings.n_clusters} asked for."
        return text

    def notes(self, most: int | None = None) -> list[str]:
        """What the user should know: any warning, what was guessed, and what was skipped or left unassigned.

        Parameters
        ----------
        most : int, optional
            The most names to list for each reason.
        """
        groups = defaultdict(list)
        for fate, reasons in (("Skipped", self.skipped), ("Unassigned", self.unassigned)):
            for name, reason in reasons.items():
                groups[f"{fate} ({reason})"].append(name)
        for pair in self._successive_clusters():
            groups[SUCCEEDED].append(" and ".join(map(self.name, pair)))
        lists = [
            f"{heading}: {', '.join(names[:most])}"
            + (f" and {len(names) - most:,} more" if most and len(names) > most else "")
            for heading, names in groups.items()
        ]
        is_crowded = self.settings.n_clusters is None and self.n_clusters >= NEARLY_FULL
        return [*([self.warning] if self.warning else []), *[CROWDED] * is_crowded, *self.remarks, *lists]

    def members(self, cluster: int) -> np.ndarray:
        """The indices of a cluster's members, the surest first."""
        members = np.flatnonzero(self.labels == cluster)
        return members[np.argsort(-self.confidence[members], kind="stable")]

    def name(self, cluster: int) -> str:
        """The name that the user gave to a cluster, or else "Cluster 3"."""
        return self.cluster_names.get(cluster, f"Cluster {cluster}" if cluster else "Unassigned")

    def label_image(self) -> np.ndarray:
        """The label image that was clustered, with each object's cluster in place of its label."""
        if not isinstance(self.stills, LabelledObjects):
            raise ValueError("These are separate images, not the objects of one label image.")
        return self.stills.painted(self.labels)

    def assign(self, images: ArrayLike, cluster: int | None = None) -> Self:
        """Move images to a cluster, and mark them as corrected.

        Parameters
        ----------
        images : array_like
            Their indices or their names, or a boolean for each image.
        cluster : int, optional
            By default a new one. 0 takes them out of every cluster.
        """
        chosen = edits.choose(images, self.names)
        cluster = self._unused_label if cluster is None else cluster and self._known(cluster)
        return self._corrected(np.where(chosen, cluster, self.labels), corrected=self.corrected | chosen)

    def merge(self, cluster: int, into: int) -> Self:
        """Join one cluster to another, which keeps its number. If only the first has a name, that is kept."""
        if self._known(cluster) == self._known(into):
            raise ValueError(f"{self.name(cluster)} cannot be merged into itself. Choose another cluster.")
        names = {into: self.cluster_names[cluster]} if cluster in self.cluster_names else {}
        labels = np.where(self.labels == cluster, into, self.labels)
        return self._corrected(labels, cluster_names={**names, **self.cluster_names})

    def split(self, cluster: int, progress: Progress | None = None) -> Self:
        """Cut a cluster in two where its members are least alike. The smaller part gets a new number."""
        part = edits.smaller_part(self, self._known(cluster), progress or Progress())
        if not len(part):
            raise ValueError(f"The members of {self.name(cluster)} do not differ enough to be split.")
        labels = self.labels.copy()
        labels[part] = self._unused_label
        return self._corrected(labels)

    def rename(self, cluster: int, name: str) -> Self:
        """Name a cluster, for the table and the copied folders. An empty name gives it its number back."""
        names = {**self.cluster_names, self._known(cluster): " ".join(name.split())}
        if any(
            composed(self.name(other)) == composed(names[cluster])
            for other in self.clusters
            if other != cluster
        ):
            raise ValueError(
                f"Another cluster is called {names[cluster]}. Merge the two, or choose another name."
            )
        return replace(self, cluster_names={label: text for label, text in names.items() if text})

    def refine(self, progress: Progress | None = None) -> Self:
        """Hold the corrected images fixed, and let those that are like them follow."""
        return self._corrected(edits.refined(self, progress or Progress()))

    def regroup(
        self,
        n_clusters: int | None = None,
        *,
        sensitivity: float | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Group the images again, without reading or comparing them again.

        A new cluster takes the number, the name and the corrected images of the old one most like it.

        Parameters
        ----------
        n_clusters : int, optional
            By default the count is found.
        sensitivity : float, optional
            From 0 to 1: higher finds more clusters. By default it stays as it was.
        progress : Progress, optional
        """
        settings = edits.with_settings(self.settings, n_clusters=n_clusters)
        if sensitivity is not None:
            settings = edits.with_settings(settings, sensitivity=sensitivity)
        return self._relabelled(edits.regrouped(self, settings, progress or Progress()), settings=settings)

    def save(self, path: str | os.PathLike[str], progress: Progress | None = None) -> None:
        """Write a `.gopsc` file, which `load_clusters` and napari open for further correction."""
        write_clusters(Path(path), self, progress or Progress())

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Write a row for each image, face or object, then one for each stray file."""
        check_table_name(Path(path))
        doubt = "not to be trusted" if self.warning else None
        columns: dict[str, Any] = {
            "name": self.names,
            "cluster": self.labels.tolist(),
            "confidence": cells(self.confidence),
            "least_sure": self.least_sure.astype(int),
            "note": [self.unassigned.get(name, doubt) for name in self.names],
            "cluster_name": [self.name(label) for label in self.labels.tolist()],
            "corrected": self.corrected.astype(int),
        }
        if (boxes := self.stills.boxes) is not None:
            corners = map(cells, boxes.corners.T)
            columns |= {
                "picture": boxes.pictures,
                **dict(zip(("x0", "y0", "x1", "y1"), corners, strict=True)),
            }
        strays = (
            [{"name": name, "note": why}.get(key) for key in columns] for name, why in self.skipped.items()
        )
        write_table(path, list(columns), [*zip(*columns.values(), strict=True), *strays])

    def copy_files(self, folder: str | os.PathLike[str], progress: Progress | None = None) -> None:
        """Copy the files into a folder for each cluster, within a new or empty folder.

        Each is called by its cluster's name, or else `cluster_1` and so on. A photo of several people is
        copied to the folder of each.
        """
        files, origin = self.stills.files, self.stills.origin
        if files is None:
            if isinstance(origin, Path) and not origin.exists():
                raise FileNotFoundError(
                    f"The originals are no longer at {origin}. Put them back to copy them."
                )
            raise ValueError(
                "These images are not files of their own, so there is nothing to copy. Export a CSV."
            )
        check_destination(Path(folder), origin)
        homes = folder_names(self.clusters, self.cluster_names)
        copies = {
            f"{homes[label]}/{file.relative_to(origin).as_posix()}": file
            for label, file in zip(self.labels.tolist(), files, strict=True)
        }
        copy_files(Path(folder), copies, progress or Progress())

    def __repr__(self) -> str:
        return f"<ClusterResult: {self.summary}>"

    @property
    def _unused_label(self) -> int:
        return int(self.labels.max()) + 1

    def _known(self, cluster: int) -> int:
        if cluster not in self.clusters:
            raise ValueError(f"There is no cluster {cluster!r}. Choose a number from `clusters`.")
        return int(cluster)

    def _corrected(self, labels: np.ndarray, **changes: Any) -> Self:
        """A count that was asked for no longer holds once the user has changed it."""
        if len(np.unique(labels[labels > 0])) != self.n_clusters:
            changes["settings"] = edits.with_settings(self.settings, n_clusters=None)
        return self._relabelled(labels, **changes)

    def _relabelled(self, labels: np.ndarray, **changes: Any) -> Self:
        result = replace(self, labels=labels.astype(np.int32), **changes)
        left_out = (self.names[index] for index in np.flatnonzero(labels == 0))
        return replace(
            result,
            confidence=edits.confidence_of(result),
            unassigned={name: self.unassigned.get(name, REMOVED) for name in left_out},
            cluster_names={label: name for label, name in result.cluster_names.items() if label in labels},
        )

    def _successive_clusters(self) -> list[tuple[int, int]]:
        if (boxes := self.stills.boxes) is None or self.settings.n_clusters is not None:
            return []
        faces = successions(boxes.pictures, boxes.corners, boxes.tracks, Detection())
        pairs = (np.sort(self.labels[list(pair)]).tolist() for pair in faces)
        return sorted({(low, high) for low, high in pairs if 0 < low < high})

    def _for_each_person(self, summarise: Any) -> np.ndarray | None:
        if not isinstance(self.settings, FaceSettings) or not self.n_clusters:
            return None
        return np.array([summarise(self.thumbnails[self.labels == label] @ LUMA) for label in self.clusters])


def load_clusters(path: str | os.PathLike[str]) -> ClusterResult:
    """Open a clustering that was saved, with its corrections and names.

    Parameters
    ----------
    path : path
        A `.gopsc` file. The images are needed only to copy them.

    Returns
    -------
    ClusterResult
    """
    saved = read_clusters(Path(path))
    return ClusterResult(**{field.name: getattr(saved, field.name) for field in fields(saved)})


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * int(count != 1)}"
