"""What was tuned in the moving scene. A pixel here is a thousandth of the diagonal, as in `Extent.pixel`."""

from dataclasses import dataclass, field

from napari_gops.motion.camera.flow import CameraParameters
from napari_gops.motion.identity.grouping import GroupingParameters
from napari_gops.subspace.mean_shift import MeanShift

MEAN_SHIFT = MeanShift(subspace_dim=4, n_neighbours=12, bandwidth=0.5, max_shifts=3)


@dataclass(frozen=True)
class SubspaceParameters:
    mean_shift: MeanShift = MEAN_SHIFT
    """How the background's subspace is sought."""
    min_parallax: float = 3
    """The spread of the background in depth, over its next largest spread. Below this it is flat."""
    noise_multiple: float = 3
    """An inlier's residual is within this many times the background's median."""
    slip_share: float = 0.1
    """Or within this share of its parallax, if it outruns the background: trackers lag on near things."""
    followed_slip_share: float = 0.02
    """The same where the camera keeps up with it, which is rare for scenery and usual for a subject."""
    lifelong: float = 0.8
    """The share of its life for which a patch must run off the picture, to be tried as scenery."""
    max_parallax: float = 2
    """And its speed against the background is at most this many times the background's in the picture."""
    max_lag: float = 0.2
    """And the mean cosine between the two is above minus this. What the camera follows has −1."""
    near_weight: float = 3
    """Of such a patch, against 1 for the known background, so that the fit does not drop it as outliers."""


@dataclass(frozen=True)
class ResidualParameters:
    """The threshold adds the first three in quadrature."""

    noise_multiple: float = 6
    """Of the 20th percentile of speed, which stays on the background."""
    min_speed: float = 0.15
    """Pixels a frame. Below this, compression alone moves tracks."""
    fastest_share: float = 0.05
    """Of the fastest things' speed, which blur and shake what is near them."""
    max_noise_rise: float = 3
    """Over the clip's median. Beyond it an object has filled the frame."""
    persistence: float = 2
    """Noise falls with this power of a track's length: one that outlasts the waves is on something solid."""
    jump_weight: float = 0.7
    """The jump from the background counts more than the speed, since parallax rises smoothly."""
    scenery_discount: float = 0.4
    """Of the residual of an inlier to the subspace, which must outweigh the edges round it."""
    clear_misfit: float = 3
    """A track that lies so many times an inlier's limit off the subspace moves, by that alone."""
    steepness: float = 2
    """Log odds for each e-fold of the residual."""
    max_evidence: float = 1.7
    """Log odds. A fast track is no likelier to be sound than a slower one that clearly moves."""
    overlay_share: float = 0.02
    """A track that moves in the picture by less than this share of the camera's speed is on a caption."""


@dataclass(frozen=True)
class ForegroundParameters:
    prior: float = -2.4
    """The log odds that a track moves, before any evidence."""
    neighbour_weight: float = 4
    """The log odds from neighbours that all agree."""
    isolation: float = 0.35
    """Affinity for each frame. A track with less in all heeds its neighbours less, so specks stay specks."""
    slip_share: float = 0.6
    """Neighbours on one body may differ by this share of their speed."""
    colour_weight: float = 3
    """A track's colour is a mean over its life, and less noisy than its steps."""
    unlike_colours: float = 0.3
    """Neighbours of different colours keep so much of their affinity, for patterned things."""
    same_surface: float = 7
    """The affinity of a brief track to neighbours of its very colour, however they move."""
    brief: float = 10
    """Frames. The steps of a shorter track are unreliable."""
    on_body: float = 0.002
    """A colour on this share of what moves counts half as much against a track, however common elsewhere."""
    barrier_weight: float = 1.5
    """Log odds for each e-fold of the change of colour that parts a track from the edge of the picture."""
    barrier_margin: float = 0.5
    """E-folds above the mean of all tracks, from which that change speaks for a body."""
    minor_share: float = 0.16
    """A patch this much weaker than the strongest at its time is probably water or leaves."""
    minor_penalty: float = 2
    """Log odds for each e-fold that it falls short."""


@dataclass(frozen=True)
class BodyParameters:
    """What a group of moving tracks needs to count as a body."""

    min_keys: float = 3
    """The key frames that it lasts."""
    min_tracks: float = 4
    """At a time, or else `min_share` of the tracks where they are sparse."""
    min_share: float = 0.02
    min_log_odds: float = 4.5
    """Of its tracks on average. Noise in a blank sky moves too, but never surely."""
    minor_share: float = 0.05
    """Of the observations that the largest body has during its life."""
    churning: float = 0.3
    """Neighbours in water, leaves or a crowd differ by more than this share of their speed."""
    fleeting: float = 0.6
    """And their tracks last less than this share of the usual, unlike those on someone who walks this way."""
    min_travel: float = 2
    """Radii. Such a group must go so far, or be `min_vigour` as fast as the fastest, as a dancer is."""
    min_vigour: float = 0.5


@dataclass(frozen=True)
class MovingParameters:
    window: int = 120
    """Frames at most: a few seconds, in which a body's colours hold."""
    camera: CameraParameters = field(default_factory=CameraParameters)
    subspace: SubspaceParameters = SubspaceParameters()
    residuals: ResidualParameters = ResidualParameters()
    foreground: ForegroundParameters = ForegroundParameters()
    grouping: GroupingParameters = field(default_factory=GroupingParameters)
    bodies: BodyParameters = BodyParameters()


MOVING = MovingParameters()
