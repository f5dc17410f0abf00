"""Comparing face crops, whatever the light."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.faces.lighting import BandPass, normalise_lighting
from napari_gops.faces.registration import Registration, aligned, onto_subspace, register
from napari_gops.progress import Progress
from napari_gops.subspace.clustering import evenly, unit_rows
from napari_gops.subspace.kinds import Grouping, MergePieces, group
from napari_gops.subspace.neighbours import Comparison, choose_anchors
from napari_gops.subspace.settings import ClusterSettings

WORKING_AREA = 48 * 42  # pixels; finer detail only makes alignment harder
BLOCK = 500  # faces that are handled at once, beyond the anchors
SHADING_SIZE = 5, 6  # pixels across and down; enough to show where the light is, and not who

DARK = 0.1  # of the typical brightness
DUPLICATE = 0.98  # a correlation
LONE = 0.5  # of the typical correlation
ANY_TWO_FACES = 0.2  # correlate at least so well
SIDELIGHT = 0.12, 0.28  # the halves of a face differ by this share in even light, and in harsh
FILLED_IN = 0.4  # of the area, beyond the typical: a file that is cut short ends in one flat colour


@dataclass(frozen=True)
class FaceParameters:
    """The tuned constants of face clustering."""

    registration: Registration | None = field(default=Registration())
    detail: BandPass = field(default=BandPass(0, (0.4, 0.8), 1.5))
    """What is compared: the finest detail, which the light changes least."""
    light_discount: float = 0.7
    """The share that is taken out of the likeness that two faces owe to being lit alike."""
    anchors_per_track: int = 24
    """About as many as a neighbourhood holds."""
    grouping: Grouping = field(default=MergePieces())
    even_match: float = 0.55
    """Under even light, the model fits if the typical face correlates at least so well with another."""
    harsh_match: float = 0.25
    """The same under light from the side, whose shadows can explain a poor match."""


class ComparedFaces(NamedTuple):
    comparison: Comparison
    poses: np.ndarray
    """(N, 4) How each crop is out of register with the others of its person."""
    fits: bool
    """Whether they can be one pose under changing light."""


def working_size(height: float, width: float) -> tuple[int, int]:
    """The width and height to which crops of about this size are brought."""
    scale = min(np.sqrt(WORKING_AREA / (height * width)), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def compare(
    faces: np.ndarray,
    parameters: FaceParameters,
    progress: Progress,
    fewest_anchors: int = 1,
    tracks: np.ndarray | None = None,
) -> ComparedFaces:
    """Align (N, H, W) grey crops with each other and with their person's subspace, and compare them.

    None may be blank. `tracks` gives one number to the crops of a face that was followed through a video.
    """
    candidates, poses = np.arange(len(faces)), np.zeros((len(faces), 4))
    if tracks is not None:
        # With all of its frames, a face would have no neighbours but the moments just before and after.
        runs = (np.flatnonzero(tracks == track) for track in np.unique(tracks))
        most = max(parameters.anchors_per_track, fewest_anchors)
        candidates = np.sort(np.concatenate([run[evenly(len(run), most)] for run in runs]))
    anchors = candidates[choose_anchors(len(candidates))]
    if (registration := parameters.registration) is None:
        return _compare_in_poses(faces, poses, anchors, fewest_anchors, parameters, progress)
    poses[anchors] = register(faces[anchors], registration, progress)
    others = np.setdiff1d(np.arange(len(faces)), anchors)
    in_register = aligned(faces[anchors], poses[anchors])
    for start in range(0, len(others), BLOCK):
        block = others[start : start + BLOCK]
        poses[block] = register(faces[block], registration, progress, onto=in_register)

    first = _compare_in_poses(faces, poses, anchors, fewest_anchors, parameters, progress).comparison
    people = group(first, parameters.grouping, ClusterSettings(), progress)
    own_poses = np.zeros_like(poses)
    for person in range(people.max() + 1):
        members = np.flatnonzero(people == person)
        for block in np.array_split(members, 1 + len(members) // BLOCK):
            progress.report("Aligning each person", person, people.max() + 1)
            poses[block] = onto_subspace(faces[block], poses[block], registration)
        own_poses[members] = poses[members] - np.median(poses[members], axis=0)
    second = _compare_in_poses(faces, poses, anchors, fewest_anchors, parameters, progress)
    return second._replace(poses=own_poses)


def _compare_in_poses(
    faces: np.ndarray,
    poses: np.ndarray,
    anchors: np.ndarray,
    fewest_anchors: int,
    parameters: FaceParameters,
    progress: Progress,
) -> ComparedFaces:
    def describe(chosen: np.ndarray | slice) -> list[np.ndarray]:
        posed = aligned(faces[chosen], poses[chosen])
        details = (normalise_lighting(images, parameters.detail) for images in (posed, faces[chosen]))
        return [unit_rows(rows.reshape(len(posed), -1)) for rows in (*details, _shading(posed))]

    def correlate(ours: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        posed, as_given, light = (rows @ theirs.T for rows, theirs in zip(ours, targets, strict=True))
        return np.maximum(posed, as_given), light  # so that crops which came aligned lose nothing

    progress.report("Comparing faces", 0, len(faces))
    targets = describe(anchors)
    likeness, light = correlate(targets)
    most_flat = np.median(_flatness(faces[anchors])) + FILLED_IN
    sound = _are_sound(faces[anchors], likeness) & (_flatness(faces[anchors]) <= most_flat)
    if sound.sum() < max(fewest_anchors, len(anchors) / 2):
        sound[:] = True
    fits = _model_fits(faces[anchors[sound]], likeness[np.ix_(sound, sound)], parameters)
    pairs = np.triu(np.outer(sound, sound), 1)
    owed_to_light = _trend(light[pairs], likeness[pairs])

    anchors, targets = anchors[sound], [rows[sound] for rows in targets]
    distances = np.empty((len(faces), len(anchors)), np.float32)
    for start in range(0, len(faces), BLOCK):
        progress.report("Comparing faces", start, len(faces))
        block = describe(slice(start, start + BLOCK))
        likeness, light = correlate(block)
        likeness -= parameters.light_discount * owed_to_light(light)
        # A shot that is mostly one colour has too little in it to be aligned, or to show its light.
        empty = _flatness(faces[start : start + BLOCK]) > most_flat
        likeness[empty] = block[1][empty] @ targets[1].T
        distances[start : start + BLOCK] = np.sqrt((2 - 2 * likeness).clip(0))
    distances[anchors, np.arange(len(anchors))] = 0
    return ComparedFaces(Comparison(distances, anchors), poses, fits)


def _model_fits(faces: np.ndarray, likeness: np.ndarray, parameters: FaceParameters) -> bool:
    """In one pose, most faces have a close match. Across poses and expressions, few have one."""
    if len(faces) < 2:
        return True
    ranked = -np.sort(-likeness, axis=1)
    # A file that was copied is no match, but the many frames of a face that holds still are.
    matches = np.where(ranked[:, 1] < DUPLICATE, ranked[:, 1], ranked[:, min(2, len(faces) - 1)])
    brightness = np.abs(faces).mean(1)
    left, right = (half.sum(1) for half in np.array_split(brightness, 2, axis=1))
    sidelight = np.mean(np.abs(left - right) / (left + right))
    needed = np.interp(sidelight, SIDELIGHT, (parameters.even_match, parameters.harsh_match))
    return bool(np.median(matches) >= needed)


def _shading(faces: np.ndarray) -> np.ndarray:
    small = np.array([cv2.resize(face, SHADING_SIZE, interpolation=cv2.INTER_AREA) for face in faces])
    small = np.sqrt(small - min(small.min(), 0))
    return small - small.mean((1, 2), keepdims=True)


def _trend(light: np.ndarray, likeness: np.ndarray) -> np.polynomial.Polynomial:
    """The cubic that best gives a pair's likeness, less the mean, from the likeness of its light."""
    powers = np.vander(light.astype(float), 4, increasing=True)
    excess = likeness - likeness.sum() / max(len(likeness), 1)
    # The ridge keeps it level if the light never changes.
    ridge = 1e-3 * (len(light) + 1) * np.eye(4)
    return np.polynomial.Polynomial(np.linalg.solve(powers.T @ powers + ridge, powers.T @ excess))


def _flatness(faces: np.ndarray) -> np.ndarray:
    """The share of each one's pixels that equal the one above."""
    return (faces[:, 1:] == faces[:, :-1]).sum((1, 2)) / faces[0].size


def _are_sound(faces: np.ndarray, likeness: np.ndarray) -> np.ndarray:
    """False for near-black and corrupt shots. They may join a cluster, but must not shape or found one."""
    brightness = np.percentile(np.abs(faces), 99, axis=(1, 2))
    matches = np.where(likeness < DUPLICATE, likeness, 0).max(1)
    # Copies are no match, unless they resemble some other face too, as one that holds still does.
    is_still = ((likeness >= DUPLICATE).sum(1) > 1) & (matches >= ANY_TWO_FACES)
    return (brightness >= DARK * np.median(brightness)) & (is_still | (matches >= LONE * np.median(matches)))
