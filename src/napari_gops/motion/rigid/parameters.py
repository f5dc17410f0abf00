"""What was tuned in the segmentation of rigid motions. Lengths are in units of the tracks' spread."""

from dataclasses import dataclass

from napari_gops.subspace.distance import FIT_WEIGHT


@dataclass(frozen=True)
class SeparationParameters:
    """A margin is the logarithm of how many times nearer a track is to its own group than to the next."""

    n_components: int = 10
    """The principal components in which modes are sought. Three motions fill about so many."""
    dampings: tuple[float, ...] = (0.1, 0.003)
    """Components are whitened, but for those below this share of the third's variance, which may be noise.
    Each is tried in turn, since motions that are much alike differ only in the faint ones."""
    n_starts: int = 32
    n_shifts: int = 1
    """Converged modes are too alike to tell tracks apart."""
    bandwidth: float = 0.1
    """The share of the GOPS points inside the kernel."""
    fit_weight: float = FIT_WEIGHT
    """λ of Eq. 2."""
    sharpness: int = 8
    """A track's link to a mode is this power of their squared cosine, which halves at 17°."""
    edge_margin: float = 1.25
    """The margin at the edge of every group. Halves of one motion seldom reach it."""
    close_margin: float = 0.3
    most_close: float = 0.005
    """The share of the tracks that may have less than the `close_margin`. More mark a cut through a body."""
    widest_rift: float = 0.9
    """Of the margin between groups. With one as wide inside a group, only geometry can tell the motions."""
    rigid_loss: float = 1.25
    """Parts of one rigid scene fit one epipolar geometry with less than this times the error of one each."""


@dataclass(frozen=True)
class LinkParameters:
    n_points: int = 40
    """GOPS points in each span of time, each also a start."""
    n_shifts: int = 1
    """Converged modes are too alike to tell tracks apart."""
    bandwidth: float = 0.07
    """The share of the GOPS points inside the kernel."""
    fit_weight: float = FIT_WEIGHT
    """λ of Eq. 2."""
    motion_gain: float = 2.0
    """How much more a track's movement counts than its place."""
    kept_modes: float = 0.08
    """The share of the modes that a track counts as its own."""
    shrinkage: float = 0.1
    """Of the longest time together. It discounts the affinity of two tracks that are seldom both seen."""
    link_share: float = 0.05
    """The share of the tracks that each is linked to."""


@dataclass(frozen=True)
class FitParameters:
    parallax: bool = True
    """Without it a motion is a homography."""
    link_power: float = 4
    """A track with half the usual strength of links weighs a sixteenth in a fit."""
    speed_noise: float = 1e-4
    """Of a step's squared length: a tracker also errs by about 1% of it."""
    noise_floor: float = 0.6
    """Of a body's typical residual. A track gains nothing from fitting far better than the others."""
    depth_weight: float = 0.7
    """Of the cost of an odd depth, against that of the residual."""
    fewest_votes: float = 0.003
    """The share of the votes that a body has even where no neighbour belongs to it."""


@dataclass(frozen=True)
class MergeParameters:
    """The weights of the cues in the log odds that two bodies differ are a logistic regression's, rounded."""

    prediction: float = 1.4
    border: float = 0.3
    modes: float = 0.65
    size: float = 2.35
    extent: float = 1.0
    intercept: float = -16.6
    joint_fit: float = 2.2
    """The weight of what one motion loses when it is fitted to both, which is tried for close calls."""
    usual_loss: float = 0.3
    """Even parts of one body lose so much by that, in log residuals."""
    noise_floor: float = 0.3
    """Of the typical residual, below which a better fit means nothing."""
    model_error: float = 1e-3
    """Of a step's squared length: lenses, shutters and bodies that flex add about 3% of it."""


@dataclass(frozen=True)
class RefineParameters:
    """Terms of the log odds that a group should follow a corrected track."""

    correction_weight: float = 1.5
    """For each correction in the group."""
    source_weight: float = 0.25
    """Of the odds that the group differs from the rest of its motion."""
    remoteness_weight: float = 2.0
    """A corrected track right beside the target says little about the group behind it."""
    size_penalty: float = 1.6
    """Times the logarithm of the group's size: a large move has more to spoil."""
    split_penalty: float = 2.0
    """Against tearing a motion: a group left behind costs only one more click."""
    whole_motion_penalty: float = 5.5
    """Against taking a whole motion, of any size: a small one is no less a motion."""


@dataclass(frozen=True)
class RigidParameters:
    separation: SeparationParameters = SeparationParameters()
    links: LinkParameters = LinkParameters()
    fit: FitParameters = FitParameters()
    merge: MergeParameters = MergeParameters()
    refine: RefineParameters = RefineParameters()
    attempts: int = 5
    """The count being given, a close call is tried again from other starts. The clearest outcome stands."""
    clear_margin: float = 5.0
    """The log odds between the last merge and the next at which a call is not close."""
    fit_merit: float = 30.0
    """Between attempts, a margin of 1 is worth residuals that are 3% smaller."""
    plain_odds: float = 2.0
    """Parts of the graph that differ by these log odds need no merging, which saves time."""
    seed: int = 0


RIGID = RigidParameters()
