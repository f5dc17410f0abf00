"""What the linker is tuned by. Lengths are in body widths, and times in `Scales.crossing_time`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from napari_gops.linking.appearance import Appearance, Examples, LinearDiscriminant
from napari_gops.objects.detections import Traits
from napari_gops.objects.sizes import Sizes


@dataclass(frozen=True)
class LinkingParameters:
    """The costs of counting are in frames of clear evidence, and those of re-identification in log-odds."""

    tolerance: float = 4.0
    """Standard deviations below the usual area or score at which a detection is as likely to be debris."""
    area_spread: float = 0.6
    """That standard deviation, for the logarithm of the area."""
    traveller_score: float = 0.6
    """Share of the usual score with which whatever plainly travels is an object, however small."""
    even_score: float = 0.45
    """A taught detector's score that is evidence neither for an object nor against one."""
    score_weight: float = 5.0
    """Evidence for each frame, over the margin by which such a score lies above that."""
    crowding_cost: float = 0.2
    """Cost for each frame of an object more than a detection's area shows."""
    side_by_side_gain: float = 0.0
    """Gain for each frame of a further object that the area does show. At 0, one may simply be large."""
    appearing_cost: float = 2.0
    """Cost of appearing or vanishing in the open, for each crossing time."""
    entering_cost: float = 0.5
    """Cost of doing so at either end of the clip, and half of that at the edge of the picture."""
    division_cost: float | None = 1.0
    """Cost of a track that starts by splitting off another. None if objects never divide."""
    trusts_links: bool = False
    """Whether links and divisions stand as they were assigned. If not, daughters must each have half their
    mother's area, and every close approach is checked for a swap."""
    longest_gap: float = 4.0
    """Time for which an object may go unseen in the count. Re-identification closes longer gaps."""
    returns: bool = True
    """Whether an object that walks out of the picture may come back as itself, and not as a newcomer."""
    turns: bool = True
    """Whether an object may head in any direction, as when it is seen from above."""
    contact_distance: float = 1.5
    """Distance between the centres of two objects below which they may have been swapped."""
    trust: float = 3.0
    """Log-odds that they were not swapped, for each squared body width that stayed between them."""
    rejoining: float = 6.0
    """Log-odds that an object which vanishes in the open comes back."""
    leaving: float = 8.0
    """Log-odds against it for each end of the gap at the picture's edge, where newcomers are usual."""
    appearance_weight: float = 1.5
    """Of appearance against course. Above 1, since it is learned on shorter stretches than it judges."""
    memory: float = 30
    """Time alone, on either side of a contact or a gap, over which an object's appearance is taken."""
    section_size: int = 100_000
    """Detections that are linked at once. A longer clip is linked in sections, in the memory of one."""
    overlap: int = 1024
    """Frames that a section also looks at on each side. Its own are at least four times as many."""
    learn_appearance: Callable[[Examples], Appearance] = LinearDiscriminant.learn

    def suited_to(self, sizes: Sizes, traits: Traits) -> Self:
        """People come in pieces, walk abreast, pass by, and neither lie down nor divide."""
        if self.trusts_links or traits.is_exact or not sizes.upright:
            return self
        return replace(
            self,
            area_spread=0.4,
            side_by_side_gain=0.6,
            appearing_cost=self.appearing_cost / 2,
            entering_cost=self.entering_cost / 2,
            division_cost=None,
            returns=False,
            turns=False,
        )
