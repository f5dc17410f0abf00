"""From examples on some clips to a trained model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_gops.detection.background.assembly import enlarged
from napari_gops.detection.trained.crops import batches
from napari_gops.detection.trained.finder import CLEAR, FAINT, Finder
from napari_gops.detection.trained.marks import Marks
from napari_gops.detection.trained.model import TrainedModel
from napari_gops.detection.trained.planes import Backdrop, backdrop_of
from napari_gops.detection.trained.recipe import Recipe, Stage
from napari_gops.detection.trained.review import reviewed, with_mistakes
from napari_gops.detection.trained.scaling import MarkedClip, are_alike, profile_of, stand_upright
from napari_gops.detection.trained.sheets import Sheet, sheet_of
from napari_gops.motion.frames import Size
from napari_gops.objects.detections import Detections
from napari_gops.progress import Progress
from napari_gops.threads import on_one_blas_thread

OUTLYING = 0.05  # the share of the objects at each extreme of their looks, which may be false


class _MarkedFrame(NamedTuple):
    marks: Marks
    picture: np.ndarray
    backdrop: Backdrop
    size: Size
    """Of the clip."""

    def found_by(self, model: TrainedModel) -> Detections:
        """With their positions and boxes in the clip's pixels."""
        found = Finder(model, self.backdrop).find(self.marks.frame, self.picture, FAINT)
        zoom = self.backdrop.enlargement
        return replace(found, position=enlarged(found.position, zoom), box=found.box * np.tile(zoom, 2))

    def looks(self, model: TrainedModel) -> np.ndarray:
        seen = Finder(model, self.backdrop).look(self.marks.frame, self.picture, least=CLEAR)
        return self.backdrop.looks(seen.mean_colours(), seen.detections.area)

    def pyramid(self, marks: Marks, recentres: bool, recipe: Recipe, progress: Progress) -> list[Sheet]:
        levels = self.backdrop.planes(self.picture)
        return [sheet_of(marks, planes, self.size, recentres, recipe, progress) for planes in levels]


@on_one_blas_thread
def teach(
    clips: Sequence[MarkedClip], start: TrainedModel | None, recipe: Recipe, progress: Progress
) -> TrainedModel:
    """It goes on from `start`, unless the boxes now call for another scale."""
    from napari_gops.detection.trained.training import fit

    profile = profile_of(clips, recipe)
    if start is not None and are_alike(start.profile, profile):
        profile = start.profile
    else:
        start = None
    marked = []
    for frames, all_marks in clips:
        backdrop = backdrop_of(frames, range(len(frames)), profile, progress)
        marked += [
            _MarkedFrame(marks, frames.colour(marks.frame, backdrop.size), backdrop, frames.size)
            for marks in all_marks
        ]
    is_upright = stand_upright(clips)
    # Seen from the side, objects hide each other and the ground is cluttered, so masks say less than boxes.
    recentres = not is_upright and profile.n_levels == 1
    learning = progress.before(lambda weights, _: TrainedModel(profile, weights))

    def fitted(all_marks: Sequence[Marks], earlier: TrainedModel | None, stage: Stage) -> TrainedModel:
        pairs = zip(marked, all_marks, strict=True)
        pyramids = [frame.pyramid(marks, recentres, recipe, progress) for frame, marks in pairs]
        crops = batches(pyramids, is_upright, stage.steps, recipe)
        weights = None if earlier is None else earlier.weights
        return TrainedModel(profile, fit(crops, weights, stage, recipe, learning))

    given = [frame.marks for frame in marked]
    model = start or fitted(given, None, recipe.first_stage)
    found = [frame.found_by(model) for frame in marked]
    checked = reviewed(given, found)
    if start is not None:
        model = fitted(list(map(with_mistakes, checked, found)), model, recipe.further_stage)
    elif not progress.is_finishing:
        model = fitted(checked, model, recipe.main_stage)
    looks = np.concatenate([frame.looks(model) for frame in marked])
    if not len(looks):
        return model
    extremes = tuple(map(tuple, np.quantile(looks, [OUTLYING, 1 - OUTLYING], axis=0).tolist()))
    return replace(model, profile=profile.model_copy(update={"looks": extremes}))
