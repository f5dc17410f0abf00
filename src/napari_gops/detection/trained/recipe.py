"""What training is tuned by. One recipe serves all footage."""

from dataclasses import dataclass
from typing import NamedTuple


class Stage(NamedTuple):
    """Some steps of a training, over the whole of which the learning rate rises and falls once."""

    steps: range
    n_steps: int
    """Of all the stages of one training."""
    highest_rate: float


@dataclass(frozen=True)
class Recipe:
    radius: float = 7.0
    """Working pixels that the usual box's radius is scaled to."""
    spacing: float = 0.6
    """Of the distance between neighbours, which stands in for that radius where it is less."""
    peak_width: float = 0.4
    """Standard deviation of the peak that marks a centre, over the half-axes of its box."""
    n_steps: int = 600
    n_first_steps: int = 80
    """Those before the marks are reviewed. Soon after them, the network knows each slip by heart."""
    n_further_steps: int = 130
    """When training goes on from an earlier detector."""
    batch: int = 16
    crop: int = 48
    """Working pixels along each side of a training crop."""
    on_object: float = 0.6
    """Share of the crops that are centred near an object. The rest lie anywhere in a marked area."""
    on_mistake: float = 0.25
    """Share that are first set aside for the user's corrections, where there are any."""
    learning_rate: float = 0.01
    further_learning_rate: float = 0.004
    weight_decay: float = 0.05
    turned: float = 0.7
    """Share of the crops that are turned by any angle, unless the objects stand upright."""
    tilt: float = 0.15
    """Radians by which the others are turned at most."""
    rescaling: float = 0.3
    """The most by which a crop's scale changes, as a logarithm."""
    stretching: float = 0.15
    """The most by which its proportions change, as a logarithm."""
    gain: float = 0.5
    """The most by which its contrast changes, as a logarithm."""
    resting: float = 0.2
    """Share of the crops that are shown as part of the background model, as an object that rests is."""
    seed: int = 0

    @property
    def first_stage(self) -> Stage:
        return Stage(range(self.n_first_steps), self.n_steps, self.learning_rate)

    @property
    def main_stage(self) -> Stage:
        return Stage(range(self.n_first_steps, self.n_steps), self.n_steps, self.learning_rate)

    @property
    def further_stage(self) -> Stage:
        return Stage(range(self.n_further_steps), self.n_further_steps, self.further_learning_rate)
