"""The corrections of a result. Each returns a new one, and ends in `_edited`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from napari_gops.motion import segmentation
from napari_gops.objects.divisions import Division, after_redrawing, likeliest_heir, with_ends_moved
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL, UNASSIGNED, Labelling
from napari_gops.objects.outlines import keys_of
from napari_gops.progress import Progress
from napari_gops.runs.segmented import Segmented

if TYPE_CHECKING:
    from napari_gops.runs import outlining


class Correctable(Segmented):
    def assign(self, tracks: ArrayLike, motion: int | None = None) -> Self:
        """Give tracks, by index or by a boolean for each, to a motion: a new one if None, none if 0."""
        if motion is None:
            motion = self._unused_label()
        elif motion not in (UNASSIGNED, BACKGROUND):
            self._check_exists(motion)
        chosen = np.zeros(len(self.labels), bool)
        try:
            chosen[np.asarray(tracks)] = True
        except IndexError as error:
            raise ValueError(f"Choose one or more of the tracks 0 to {len(chosen) - 1}.") from error
        return self._with_labels(
            np.where(chosen, motion, self.labels),
            confidence=np.where(chosen, np.float32(1), self.confidence),
            corrected=self.corrected | chosen,
        )

    def merge(self, motion: int, into: int, *, frame: int = 0) -> Self:
        """Join `motion` to the motion `into`, from `frame` on."""
        self._check_exists(motion)
        if into not in (UNASSIGNED, BACKGROUND):
            self._check_exists(into)
        self._check_same_arena(motion, into)
        result = self
        has_both_kinds = self.frames is not None and len(self.outlines) and not self.is_outlined
        if has_both_kinds and min(motion, into) > BACKGROUND:
            from napari_gops.runs.outlining import stored_for_merging

            result = replace(self, outlines=stored_for_merging(self._footage(), (motion, into), frame))
        return result._relabelled({motion: into}, frame)

    def swap(self, motion: int, other: int, frame: int = 0) -> Self:
        """Exchange the identities of two objects, from `frame` on."""
        self._check_object(motion)
        self._check_object(other)
        if motion == other:
            raise ValueError(f"Choose two different objects to swap, not {self.name(motion)} twice.")
        if frame > 0:  # over the whole clip, only the labels change
            self._check_same_arena(motion, other)
        return self._relabelled({motion: other, other: motion}, frame)

    def cut(self, motion: int, frame: int) -> tuple[Self, int]:
        """Make an object a new one from `frame` on. Returns the result and the new label."""
        self._check_object(motion)
        new = self._unused_label()
        result = self._relabelled({motion: new}, frame)
        if motion not in result.motions:
            raise ValueError(f"{self.name(motion)} is not seen before frame {frame}. Cut it at a later one.")
        if new not in result.motions:
            raise ValueError(
                f"{self.name(motion)} is not seen from frame {frame} on. Cut it at an earlier one."
            )
        return result, new

    def remove(self, motion: int, frame: int = 0) -> Self:
        """Make an object background, from `frame` on."""
        self._check_object(motion)
        return self._relabelled({motion: BACKGROUND}, frame)

    def add_division(self, mother: int, daughters: int | Sequence[int], frame: int | None = None) -> Self:
        """Say that an object divides. Given a division that is already there, it confirms it.

        Parameters
        ----------
        mother : int
        daughters : int or two of them
            Given one, the rest of the mother's track becomes the second daughter, under a new label.
        frame : int, optional
            The first frame without the mother. By default, the first in which a daughter is seen.
        """
        self._check_can("divide")
        given: list[int] = np.ravel(daughters).tolist()
        for motion in (mother, *given):
            self._check_object(motion)
        children = sorted(set(given) - {mother})
        if not children or len(given) > 2:
            raise ValueError(f"Choose one or two daughters other than {self.name(mother)}, not {given}.")
        if frame is None:
            frame = min(self._seen_frames(child)[0] for child in children)
        for child in children:
            if (first := self._seen_frames(child)[0]) < frame:
                raise ValueError(
                    f"{self.name(child)} is seen from frame {first}, before the division at frame {frame}. "
                    "Choose that frame, or cut it first."
                )
            if self.parents.get(child, mother) != mother:
                raise ValueError(
                    f"{self.name(child)} is already a daughter of {self.name(self.parents[child])}. Remove "
                    "that division first."
                )
        name = self.name(mother)
        life = self._seen_frames(mother)
        if life[0] >= frame:
            raise ValueError(f"{name} is not seen before frame {frame}, so it cannot be the mother.")
        result = self
        if life[-1] < frame:
            children = sorted({*children, *self._daughters_of(mother)})
            if len(children) == 1:
                raise ValueError(f"{name} ends at frame {life[-1]}, so choose both of its daughters.")
            if len(children) > 2:
                raise ValueError(f"{name} already has other daughters. Remove that division first.")
        elif len(children) == 2:
            raise ValueError(
                f"{name} goes on past frame {frame - 1}. Choose one daughter, so that the rest of {name} "
                "becomes the other, or cut it first."
            )
        else:
            result, rest = self.cut(mother, frame)
            children.append(rest)
        last = result._seen_frames(mother)[-1]
        added = [Division(mother, last, child, result._seen_frames(child)[0]) for child in children]
        others = [old for old in result.divisions if old.parent != mother and old.child not in children]
        result = result._without_guesses_between(mother, children)._edited(divisions=(*others, *added))
        return result._with_sure_starts(children)

    def remove_division(self, mother: int) -> Self:
        """Say that an object does not divide.

        The daughter that continues it best, in place and size, takes its label. The other has no parent.
        """
        self._check_object(mother)
        daughters = self._daughters_of(mother)
        if not daughters:
            raise ValueError(f"{self.name(mother)} does not divide. Choose the mother of a division.")
        spacing = np.abs(self.spacing or np.ones(self.outlines.n_axes))
        heir = likeliest_heir(self.foreground, mother, daughters, spacing)
        divisions = tuple(division for division in self.divisions if division.parent != mother)
        return replace(self._with_sure_starts(daughters), divisions=divisions)._relabelled({heir: mother}, 0)

    def follow(
        self,
        frame: int,
        *,
        box: ArrayLike | None = None,
        point: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> tuple[Self, int]:
        """Follow one object forwards and back from a frame, whether or not it was found.

        Its looks are learnt from this frame, and from every frame that was painted on it.
        A cell is followed from its birth to its division, where those are known.

        Parameters
        ----------
        frame : int
            A frame in which the object is plain to see.
        box, point, mask : array_like
            One of: (x0, y0, x1, y1) round the object, (x, y) on it, or its (H, W) booleans. In pixels.
        progress : Progress, optional

        Returns
        -------
        result : MotionResult
        motion : int
            The object's label: the one that it had if it was found, and otherwise a new one.
        """
        from napari_gops.runs import following, outlining

        self._check_can("follow")
        footage = self._footage()
        progress = progress or Progress()
        if mask is None:
            first = following.first_outline(footage, frame, box, point, progress)
        elif box is None and point is None:
            first = outlining.checked_mask(mask, footage.frames)
        else:
            raise ValueError("Give either a mask, or a box or a point.")
        life = self._between_divisions(frame, first)
        changes, motion = following.followed(footage, frame, first, life, self._unused_label(), progress)
        changes["outlines"] = changes["outlines"].with_heads_of(self.outlines)
        return self._edited(**changes), motion

    def with_mask(
        self,
        frame: int,
        motion: int,
        mask: ArrayLike,
        *,
        nearby: bool = True,
        progress: Progress | None = None,
    ) -> Self:
        """Set an object's mask in one frame. It is kept exactly, whatever is followed or painted elsewhere.

        Parameters
        ----------
        frame : int
        motion : int
            An object's label, or an unused one for a new object.
        mask : array_like
            (H, W), true on the object. It takes those pixels from any other object.
        nearby : bool
            Whether the change is carried into the ten frames on each side.
        progress : Progress, optional
        """
        from napari_gops.runs import outlining

        self._check_can("paint")
        outlines = outlining.painted(self._footage(), frame, motion, mask, nearby, progress or Progress())
        return self._edited(outlines=outlines.with_heads_of(self.outlines))

    def split(self, motion: int, progress: Progress | None = None) -> Self:
        """Cut a motion in two where its tracks differ most. The smaller part becomes a new motion."""
        self._check_can("split")
        self._check_exists(motion)
        members = np.flatnonzero(self.labels == motion)
        if len(members) > 1:
            leaving, sure = segmentation.split(self.trajectories.select(members), progress or Progress())
        if len(members) < 2 or not leaving.any():
            raise ValueError(f"{self.name(motion)} cannot be split: its tracks are too few or all alike.")
        labels, confidence, corrected = self.labels.copy(), self.confidence.copy(), self.corrected.copy()
        labels[members[leaving]], corrected[members[leaving]] = self._unused_label(), False
        confidence[members] = np.minimum(confidence[members], sure)
        return self._with_labels(labels, confidence=confidence, corrected=corrected)

    def rename(self, motion: int, name: str) -> Self:
        """Name a motion. A blank name restores the usual one."""
        self._check_exists(motion)
        names = {**self.names, motion: name.strip()}
        return replace(self, names={label: text for label, text in names.items() if text}, edited=True)

    def set_background(self, motion: int) -> Self:
        """Exchange the labels of `motion` and the background. Names go with their tracks."""
        self._check_exists(motion)
        if motion == BACKGROUND:
            return self._edited()
        if self.found_by == "labels" or (self.found_by != "feature tracks" and BACKGROUND not in self.labels):
            raise ValueError(
                f"The background has no tracks to exchange with {self.name(motion)}. To drop that object, "
                "remove it."
            )
        exchanged = np.arange(MAX_LABEL + 1, dtype=np.int32)
        exchanged[[BACKGROUND, motion]] = motion, BACKGROUND
        return self._edited(
            divisions=with_ends_moved(self.divisions, lambda label, at: (int(exchanged[label]), at)),
            labels=exchanged[self.labels],
            cameras=None,
            names={int(exchanged[label]): name for label, name in self.names.items()},
            outlines=self.outlines.with_motions(exchanged[self.outlines.motion]),
        )

    def refine(self, progress: Progress | None = None) -> Self:
        """Hold the corrected tracks fixed and let the rest follow them."""
        self._check_can("refine")
        if not self.corrected.any():
            raise ValueError("There is nothing to refine from. Assign some tracks to a motion first.")
        labelling = Labelling(self.labels, self.confidence)
        labels, confidence = segmentation.refine(
            self.trajectories, labelling, self.corrected, self.scene, progress or Progress()
        )
        return self._with_labels(labels, confidence=confidence)

    def _footage(self) -> outlining.Footage:
        from napari_gops.runs import outlining

        return outlining.Footage(self, self._clip(), self.masks)

    def _seen_frames(self, motion: int) -> list[int]:
        rows = self.objects.rows_of(motion)
        return self.objects.frame[rows][~self.objects.inferred[rows]].tolist()

    def _daughters_of(self, mother: int) -> list[int]:
        return sorted(child for child, parent in self.parents.items() if parent == mother)

    def _without_guesses_between(self, mother: int, daughters: Sequence[int]) -> Self:
        """A guess at a mother's place after her last sighting could overlap in time with a daughter."""
        outlines = self.outlines
        is_spare = (outlines.motion == mother) & (outlines.frame > self._seen_frames(mother)[-1])
        for daughter in daughters:
            is_spare |= (outlines.motion == daughter) & (outlines.frame < self._seen_frames(daughter)[0])
        return replace(self, outlines=outlines.select(~(is_spare & outlines.inferred)))

    def _with_sure_starts(self, motions: Sequence[int]) -> Self:
        """Once a person has said where these objects come from, their first frames are not in doubt."""
        firsts = keys_of(np.array(motions), np.array([self._seen_frames(motion)[0] for motion in motions]))
        confidence = np.where(np.isin(self.outlines.keys(), firsts), np.float32(1), self.outlines.confidence)
        return replace(self, outlines=replace(self.outlines, confidence=confidence))

    def _between_divisions(self, frame: int, mask: np.ndarray) -> range:
        """The frames from the birth of the cell under the mask to its division, as far as it has either."""
        start, stop = 0, self.trajectories.n_frames
        if self.parents and 0 <= frame < stop:
            labels = self.masks[frame]
            cell = int(np.bincount(labels[mask & (labels > 0)], minlength=1).argmax())
            if 2 * np.sum(labels[mask] == cell) <= min(mask.sum(), np.sum(labels == cell)):
                return range(start, stop)  # it only grazes that one
            frames = self.foreground.frame[self.foreground.rows_of(cell)]
            start = int(frames[0]) if cell in self.parents else start
            stop = int(frames[-1]) + 1 if cell in self.parents.values() else stop
        return range(start, stop)

    def _with_labels(self, labels: np.ndarray, **changes: Any) -> Self:
        """The stored outlines follow the tracks."""
        from napari_gops.objects.edits import outlines_following, whole_outlines_following

        following = whole_outlines_following if self.found_by == "labels" else outlines_following
        outlines = following(self.outlines, self.trajectories, self.labels, labels)
        return self._edited(labels=labels.astype(np.int32), outlines=outlines, **changes)

    def _relabelled(self, changes: dict[int, int], frame: int) -> Self:
        from napari_gops.objects.edits import relabel_from

        if not 0 <= frame < self.trajectories.n_frames:
            raise ValueError(
                f"There is no frame {frame}. The frames are 0 to {self.trajectories.n_frames - 1}."
            )
        tracks, origin, labels, outlines = relabel_from(
            self.trajectories, self.labels, self.outlines, changes, frame
        )
        moved, redrawn = labels != self.labels[origin], outlines.motion != self.outlines.motion
        if not (moved.any() or redrawn.any() or all(old == new for old, new in changes.items())):
            names = " and ".join(map(self.name, changes))
            raise ValueError(f"Nothing of {names} is seen from frame {frame} on. Go to an earlier frame.")
        # A person has now said who is who at this frame, so it is no longer in doubt.
        settled = np.isin(outlines.motion, [*changes, *changes.values()]) & (outlines.frame == frame)
        return self._edited(
            divisions=with_ends_moved(
                self.divisions, lambda label, at: (changes.get(label, label) if at >= frame else label, at)
            ),
            trajectories=tracks,
            labels=labels,
            confidence=np.where(moved, np.float32(1), self.confidence[origin]),
            corrected=self.corrected[origin] | moved,
            outlines=replace(outlines, confidence=np.where(settled, np.float32(1), outlines.confidence)),
        )

    def _edited(self, **changes: Any) -> Self:
        """An object that is no longer seen goes, with its name. Divisions follow their outlines."""
        from napari_gops.objects.edits import without_unseen
        from napari_gops.runs.following_notes import still_true

        result = replace(self, edited=True, **changes)
        labels, outlines = without_unseen(result.trajectories, result.labels, result.outlines)
        result = replace(result, labels=labels, outlines=outlines)
        left = set(result.motions)
        return replace(
            result,
            names={label: name for label, name in result.names.items() if label in left},
            notes=still_true(result),
            divisions=after_redrawing(result.divisions, self.outlines, outlines),
        )

    def _unused_label(self) -> int:
        used = self.motions
        label = min(set(range(BACKGROUND + 1, len(used) + 3)).difference(used))
        if label > MAX_LABEL:
            raise ValueError(f"A result holds at most {MAX_LABEL:,} motions. Merge some first.")
        return label
