"""The warning on a result that no one taught."""

from dataclasses import replace
from math import sqrt

import numpy as np

from napari_gops.detection.choice.judging import Findings, Verdict, judge, judge_look_alikes, judge_threshold
from napari_gops.detection.choice.survey import Survey
from napari_gops.detection.choice.trial import outlines_of
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.table import Objects
from napari_gops.runs.result import MotionResult
from napari_gops.runs.tracks import ONE_MOTION

CORROBORATED = 3  # like bodies at rest, which are no accident of the scenery
FILLED = 0.75  # of the animals that the arenas should hold; with fewer, more than empty wells is amiss


def verdict_on(result: MotionResult, survey: Survey) -> Verdict:
    """The survey is of the result's own frames."""
    if result.settings.n_objects == 0:
        return Verdict()
    outlines = result.outlines
    spans = [survey.span]
    if result.found_by == "feature tracks":  # their masks are made on demand, and slowly
        spans = [span[:2] for span in survey.stretches.spans]
        outlines = outlines_of(result.masks, np.concatenate(spans).tolist())
    merit = survey.merit_of(outlines, spans)
    if result.scene != "still":
        # Between stretches everything changes, and so does the subject's distance from the camera.
        merit = merit._replace(explained_later=merit.explained, evenness=sqrt(merit.evenness))
    objects = result.objects.select(result.objects.motion > BACKGROUND)
    if result.settings.arenas and _rests_on_looks(result, objects, survey):
        return Verdict.of("No animal was seen to travel, so shade or furniture may be taken for one", "teach")
    n_asked = result.settings.n_objects
    if per_arena := result.settings.per_arena:  # a few empty wells are usual, and a note names them
        n_asked = per_arena * len(result.settings.arenas)
        n_found = result.n_motions - 1
        n_asked = n_found if n_found >= FILLED * n_asked else n_asked
    verdict = judge(Findings(objects, merit, result.parents, n_asked), survey)
    if verdict.warning is not None or n_asked or result.scene != "still":
        return verdict
    return judge_threshold(survey) if result.found_by == "spots" else judge_look_alikes(outlines, survey)


def _rests_on_looks(result: MotionResult, objects: Objects, survey: Survey) -> bool:
    """Whether the only objects are a few bodies at rest, although something in the picture changes."""
    are_few = result.found_by == "background" and 0 < result.n_motions - 1 < CORROBORATED
    return are_few and not np.nan_to_num(objects.step).any() and not survey.changes.is_quiet


def with_verdict(result: MotionResult, verdict: Verdict) -> MotionResult:
    notes = tuple(note for note in result.notes if note != ONE_MOTION)  # the warning tells that
    return replace(result, warning=verdict.warning, remedy=verdict.remedy, notes=notes)
