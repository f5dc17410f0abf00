"""What every detector offers, and the one way from its detections to objects."""

from typing import Protocol

from napari_gops.linking.arenas import link_in_arenas
from napari_gops.linking.assembly import Linked, assemble
from napari_gops.linking.linker import link, with_scales
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.linking.scenery import drop_resting
from napari_gops.objects.detections import Detections, FieldOfView, Traits
from napari_gops.objects.layout import Layout
from napari_gops.progress import Progress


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
    layout: Layout | None = None,
) -> Linked:
    """Link a detector's detections, and number the objects from 2 as they appear.

    With a `layout`, in the pixels of the detections, they are linked and numbered arena by arena.
    """
    view = detector.field_of_view
    if layout is not None and n_objects != 0:
        return link_in_arenas(detections, view, detector.traits, layout, n_objects, parameters, progress)
    tracks = None
    if len(detections) and n_objects != 0:
        detections, scales = with_scales(detections, view, detector.traits)
        tracks = link(detections, scales, detector.traits, n_objects, parameters, progress)
    if tracks is None:
        return Linked.nothing(detections.n_axes)
    if not detector.traits.sees_resting:
        drop_resting(tracks)
    return assemble(tracks, n_objects)
