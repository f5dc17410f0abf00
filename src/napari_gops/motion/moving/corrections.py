"""Let a corrected track take with it the patch of tracks that it belongs to."""

import numpy as np

from napari_gops.motion import appearance
from napari_gops.motion.identity.linkage import DOUBT, Contacts, agglomerate, best_partners
from napari_gops.motion.moving.parameters import MOVING
from napari_gops.motion.moving.residuals import speed_thresholds
from napari_gops.motion.moving.windows import views, windows
from napari_gops.objects.labelling import UNASSIGNED, Labelling
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress

MIN_AFFINITY = 0.1
DISTINCT = 0.25  # a patch whose border has less affinity than this is a thing of its own
SMALL_PATCH = 30  # tracks; so many follow a correction even where nothing sets them apart
UNLIKE_COLOURS = 0.5  # the share of affinity that is left between tracks of different colours
FOLLOWED_CONFIDENCE = 0.75


def refine_footage(
    tracks: Trajectories, labelling: Labelling, corrected: np.ndarray, progress: Progress
) -> Labelling:
    """Each correction spreads to its largest distinct patch, short of most of the motion that it left."""
    ids, contacts = _contacts_near(tracks, corrected, progress)
    labels, fixed = labelling.labels[ids], corrected[ids]
    former = _former_labels(contacts, labels, fixed)
    contacts = contacts.where(former[contacts.first] == former[contacts.second])
    room = np.where(former == UNASSIGNED, len(ids), np.bincount(former)[former] / 2)

    refined = labels.copy()
    for patch, borders in agglomerate(contacts, len(ids), MIN_AFFINITY):
        progress.report("Refining")
        size = np.bincount(patch)
        lowest, highest = np.full(len(size), labels.max(initial=0) + 1), np.full(len(size), -1)
        np.minimum.at(lowest, patch[fixed], labels[fixed])
        np.maximum.at(highest, patch[fixed], labels[fixed])
        ends = np.r_[borders.first, borders.second]
        affinity, count = (
            np.bincount(ends, np.tile(sums, 2), len(size)) for sums in (borders.affinity, borders.touches)
        )
        leads = (lowest == highest) & ((affinity < DISTINCT * (count + DOUBT)) | (size <= SMALL_PATCH))
        follows = leads[patch] & (size[patch] <= room) & (lowest[patch] != former)
        refined[follows] = lowest[patch[follows]]

    changed = (refined != labels) & ~fixed
    all_labels, confidence = labelling.labels.copy(), labelling.confidence.copy()
    all_labels[ids[changed]], confidence[ids[changed]] = refined[changed], FOLLOWED_CONFIDENCE
    return Labelling(all_labels, confidence)


def _contacts_near(
    tracks: Trajectories, corrected: np.ndarray, progress: Progress
) -> tuple[np.ndarray, Contacts]:
    """The tracks of the windows in or next to which something was corrected, and their contacts."""
    first, last = tracks.spans[corrected].T
    every = windows(tracks, MOVING.window)
    touched = np.array([np.any((first < window.stop) & (last >= window.start)) for window in every])
    chosen = [window for index, window in enumerate(every) if touched[max(index - 1, 0) : index + 2].any()]
    parts, near = [], corrected.copy()
    for view in views(tracks, chosen, MOVING, "Refining", progress):
        parts.append(view.contacts(view.in_core(), speed_thresholds(view.seen, MOVING.residuals)))
        near[view.ids] = True
    contacts = Contacts.joined(parts)
    if tracks.colours is not None:
        likeness = appearance.likeness(appearance.to_lab(tracks.colours), contacts.first, contacts.second)
        contacts = contacts._replace(
            affinity=contacts.affinity * (UNLIKE_COLOURS + (1 - UNLIKE_COLOURS) * likeness)
        )
    return np.flatnonzero(near), contacts.between(np.cumsum(near) - 1)


def _former_labels(contacts: Contacts, labels: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """A corrected track is taken to have had the label of its closest uncorrected companion."""
    mixed = contacts.where(fixed[contacts.first] != fixed[contacts.second])
    track, companion = best_partners(mixed, mixed.affinity)
    former = labels.copy()
    former[track[fixed[track]]] = labels[companion[fixed[track]]]
    return former
