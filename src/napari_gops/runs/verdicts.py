"""The warning on a result that no one taught."""

from dataclasses import replace
from math import sqrt

import numpy as np

from napari_gops.detection.choice.judging import (
    Findings,
    Verdict,
    judge,
    judge_count,
    judge_look_alikes,
    judge_threshold,
)
from napari_gops.detection.choice.survey import Survey
from napari_gops.detection.choice.trial import outlines_of
from napari_gops.motion.moving.certainty import expected_overlap
from napari_gops.objects.divisions import parents_in
from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED, Labelling
from napari_gops.objects.outlines import Outlines
from napari_gops.objects.table import Objects, from_outlines
from napari_gops.runs.result import MotionResult
from napari_gops.runs.tracks import ONE_MOTION
from napari_gops.runs.wording import FEW_UNSURE, NO_MOVER, UNSURE

CORROBORATED = 3  # like bodies at rest, which are no accident of the scenery
FILLED = 0.75  # of the animals that the arenas should hold; with fewer, more than empty wells is amiss
SURE_OVERLAP = 0.7  # the `expected_overlap` that nine in ten of the benchmark's good clips reach
FEWEST_TRACKS = 40  # in a frame; fewer hardly know the background, so their confidence says little
N_JUDGED = 100_000  # outlines, which stand for those of a longer clip
N_EXCERPTS = 48  # that they come from: one for each half hour of a day
FEW_BOXES = 3  # objects; so many are quicker to follow one by one than to teach


def verdict_on(result: MotionResult, survey: Survey) -> Verdict:
    """The survey is of the result's own frames."""
    if result.settings.n_objects == 0:
        return Verdict()
    is_moving = result.found_by == "feature tracks" and result.scene == "moving"
    are_many = len(result.trajectories.frames) >= FEWEST_TRACKS * len(survey.span)
    if is_moving and are_many and not result.settings.arenas:
        return _verdict_on_tracks(result)
    if result.found_by == "feature tracks":  # their masks are made on demand, and slowly
        spans = [span[:2] for span in survey.stretches.spans]
        outlines = outlines_of(result.masks, np.concatenate(spans).tolist())
        objects = result.objects.select(result.objects.motion > BACKGROUND)
        judged = [survey.span]
    else:
        spans = judged = _excerpts(survey, len(result.outlines))
        outlines, objects = _during(spans, result.outlines)
    merit = survey.merit_of(outlines, spans)
    if result.scene != "still":
        # Between stretches everything changes, and so does the subject's distance from the camera.
        merit = merit._replace(explained_later=merit.explained, evenness=sqrt(merit.evenness))
    if result.settings.arenas and _rests_on_looks(result, objects, survey):
        return Verdict.of("No animal was seen to travel, so shade or furniture may be taken for one", "teach")
    n_asked = result.settings.n_objects
    if per_arena := result.settings.per_arena:  # a few empty wells are usual, and a note names them
        n_asked = per_arena * len(result.settings.arenas)
        n_found = result.n_motions - 1
        n_asked = n_found if n_found >= FILLED * n_asked else n_asked
    verdict = judge(Findings(objects, judged, merit, parents_in(result.divisions, objects), n_asked), survey)
    if verdict.warning is not None or n_asked or result.scene != "still":
        return verdict
    return judge_threshold(survey) if result.found_by == "spots" else judge_look_alikes(outlines, survey)


def _excerpts(survey: Survey, n_rows: int) -> list[range]:
    """The frames that are judged: all, or in a long clip those round the stretches and some between."""
    span = survey.span
    length = len(span) * N_JUDGED // max(n_rows, 1)
    if length >= len(span):
        return [span]
    reach = max(length // N_EXCERPTS // 2, 1)
    middles = np.linspace(span.start, span.stop, 2 * N_EXCERPTS + 1).astype(int)[1::2]
    is_judged = np.zeros(span.stop + 1, bool)
    for own in [*survey.stretches.spans, *map(range, middles, middles)]:
        is_judged[max(own.start - reach, span.start) : min(own.stop + reach, span.stop)] = True
    edges = np.flatnonzero(np.diff(is_judged, prepend=False)).tolist()
    return list(map(range, edges[::2], edges[1::2]))


def _during(spans: list[range], outlines: Outlines) -> tuple[Outlines, Objects]:
    """Those in these frames. The objects also have their first and last rows, which show their breaks."""
    parts = [outlines.during(span).compacted() for span in spans]
    judged = Outlines.joined(parts)
    if len(judged) == len(outlines):
        return judged, from_outlines(judged)
    ends = np.unique(np.concatenate(outlines.lifetimes()))
    n_before = 0
    for block in outlines.blocks():
        own = block.select(ends[(n_before <= ends) & (ends < n_before + len(block))] - n_before)
        parts.append(own.select(~np.isin(own.frame, judged.frame)).compacted())
        n_before += len(block)
    return judged, from_outlines(Outlines.joined(parts))


def _verdict_on_tracks(result: MotionResult) -> Verdict:
    """Under a moving camera all of the picture changes, and sizes do too, so only the tracks can tell."""
    n_found, n_asked = result.n_motions - 1, result.settings.n_objects
    if n_found <= 0:
        return Verdict(NO_MOVER)
    if (verdict := judge_count(n_found, n_asked)).warning:
        return verdict
    labels, confidence = result.labels, result.confidence
    if n_asked:  # the surplus is unassigned at the user's wish
        labels, confidence = labels.clip(min=BACKGROUND), np.where(labels == UNASSIGNED, 1, confidence)
    if expected_overlap(result.trajectories, Labelling(labels, confidence)) >= SURE_OVERLAP:
        return Verdict()
    return Verdict(FEW_UNSURE) if n_found <= FEW_BOXES else Verdict.of(UNSURE, "teach")


def _rests_on_looks(result: MotionResult, objects: Objects, survey: Survey) -> bool:
    """Whether the only objects are a few bodies at rest, although something in the picture changes."""
    are_few = result.found_by == "background" and 0 < result.n_motions - 1 < CORROBORATED
    return are_few and not np.nan_to_num(objects.step).any() and not survey.changes.is_quiet


def with_verdict(result: MotionResult, verdict: Verdict) -> MotionResult:
    notes = tuple(note for note in result.notes if note != ONE_MOTION)  # the warning tells that
    return replace(result, warning=verdict.warning, remedy=verdict.remedy, notes=notes)
