from .faces import FaceSettings
from .io.clips.video import open_video
from .io.saved.detector_file import TrainedDetector, load_detector
from .io.tracks.files import read_tracks
from .io.trial_tables import read_trials
from .motion.analysis_settings import AnalysisSettings, Trial
from .motion.settings import MotionSettings, TrackerSettings
from .objects.arenas import arena_grid
from .objects.examples import Example
from .objects.trajectories import Trajectories
from .plugin.show import show
from .progress import Cancelled, Progress
from .runs.arenas import find_arenas
from .runs.batch.study import Study, load_study
from .runs.clusters import ClusterResult, load_clusters
from .runs.images import cluster_faces, cluster_features, cluster_shapes
from .runs.labels import track_labels
from .runs.motion import segment_video, track_features
from .runs.registering import with_scene
from .runs.result import MotionResult, load
from .runs.studies import run_study
from .runs.teaching import train_detector
from .runs.tracks import segment_trajectories
from .shapes import ShapeSettings
from .subspace.estimator import GOPSMeanShift
from .subspace.features import FeatureSettings

__version__: str

__all__ = [
    "AnalysisSettings",
    "Cancelled",
    "ClusterResult",
    "Example",
    "FaceSettings",
    "FeatureSettings",
    "GOPSMeanShift",
    "MotionResult",
    "MotionSettings",
    "Progress",
    "ShapeSettings",
    "Study",
    "TrackerSettings",
    "TrainedDetector",
    "Trajectories",
    "Trial",
    "arena_grid",
    "cluster_faces",
    "cluster_features",
    "cluster_shapes",
    "find_arenas",
    "load",
    "load_clusters",
    "load_detector",
    "load_study",
    "open_video",
    "read_tracks",
    "read_trials",
    "run_study",
    "segment_trajectories",
    "segment_video",
    "show",
    "track_features",
    "track_labels",
    "train_detector",
    "with_scene",
]
