"""The warning on a result that no one taught."""

from dataclasses import replace
from math import sqrt

import numpy as np

from napari_gops.detection.choice.judging import Findings, Verdict, judge, judge_look_alikes, judge_threshold
from napari_gops.detection.choice.survey import Survey
from napari_gops.detection.choice.trial import outlines_of
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.runs.result import MotionResult
from napari_gops.runs.tracks import ONE_MOTION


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
    verdict = judge(Findings(objects, merit, result.parents, result.settings.n_objects), survey)
    if verdict.warning is not None or result.settings.n_objects or result.scene != "still":
        return verdict
    return judge_threshold(survey) if result.found_by == "spots" else judge_look_alikes(outlines, survey)


def with_verdict(result: MotionResult, verdict: Verdict) -> MotionResult:
    notes = tuple(note for note in result.notes if note != ONE_MOTION)  # the warning tells that
    return replace(result, warning=verdict.warning, remedy=verdict.remedy, notes=notes)
