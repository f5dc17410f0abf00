"""What every detector offers, and the one way from its detections to objects."""

from typing import Protocol

import numpy as np

from napari_gops.linking.assembly import Linked, assemble
from napari_gops.linking.linker import link
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.linking.tracks import Tracks
from napari_gops.objects.detections import Detections, FieldOfView, Traits
from napari_gops.progress import Progress

MOTIONLESS = 0.15  # body widths; a track that stays within this is scenery
STIRRING = 0.03  # body widths that are enough for a track that lasts nearly the whole clip
THROUGHOUT = 0.9  # the share of the clip that such a track lasts


class Detector(Protocol):
    """Finds the objects in each frame of one clip, without telling who is who."""

    @property
    def traits(self) -> Traits: ...

    @property
    def field_of_view(self) -> FieldOfView:
        """Of the detections that were last returned or offered."""

    def detect(self, progress: Progress) -> Detections:
        """It offers `progress` the detections so far, and ends there if that is finishing."""


def identify(
    detections: Detections,
    detector: Detector,
    n_objects: int | None,
    parameters: LinkingParameters,
    progress: Progress,
) -> Linked:
    """Link a detector's detections, and number the objects from 2 as they appear."""
    tracks = None
    if len(detections) and n_objects != 0:
        tracks = link(detections, detector.field_of_view, detector.traits, n_objects, parameters, progress)
    if tracks is None:
        return Linked.nothing(detections.n_axes)
    if not detector.traits.sees_resting:
        _drop_resting(tracks)
    return assemble(tracks, n_objects)


def _drop_resting(tracks: Tracks) -> None:
    """What comes or goes and never moves is a change in the scenery, such as kicked bedding."""
    for name, rows in list(tracks.rows.items()):
        alone = rows[tracks.is_alone[rows]] if tracks.is_alone[rows].mean() > 0.5 else rows
        extent = np.ptp(np.quantile(tracks.position[alone], [0.03, 0.97], axis=0), axis=0).max()
        lasts = len(rows) > THROUGHOUT * len(tracks.scales.span)
        if extent < tracks.width[rows[0]] * (STIRRING if lasts else MOTIONLESS):
            del tracks.rows[name]
