"""The .gops file: a zip archive of run.json and .npy arrays, as docs/formats.md describes."""

import json
import os
import zipfile
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from itertools import zip_longest
from math import prod
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, PositiveInt

from napari_gops.arrays import freeze_arrays, is_among
from napari_gops.io.atomic import atomic_path
from napari_gops.io.errors import reading
from napari_gops.io.saved.archive import (
    RUN_HEADER,
    newer_file,
    read_arrays,
    require,
    spooled_arrays,
    write_arrays,
)
from napari_gops.io.saved.detector_file import TrainedDetector, read_detector, write_detector
from napari_gops.io.saved.example_records import ExampleRecord, examples_from, packed_masks, records_of
from napari_gops.io.saved.video_link import VideoMark, find_video, path_from, places_of
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.motion.region import Region
from napari_gops.motion.scene import choose_scene
from napari_gops.motion.settings import FoundBy, MotionSettings, Remedy, Scene
from napari_gops.objects.divisions import Division, divisions_of
from napari_gops.objects.examples import Example
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL
from napari_gops.objects.outlines import Outlines, Repair
from napari_gops.objects.trajectories import Origin, Trajectories
from napari_gops.progress import Progress
from napari_gops.spool import release
from napari_gops.version import __version__

FORMAT_VERSION = 8
MOST_OUTLINE_BYTES = 2**28  # that are read into memory: about two hours of ten animals
_NO_OUTLINES = Outlines.of()


@dataclass(frozen=True, eq=False)
class Run:
    """All that a file holds: the data of a `MotionResult`."""

    trajectories: Trajectories
    labels: np.ndarray
    """(N,) each track's motion. 1 is the background and 0 is unassigned."""
    confidence: np.ndarray
    """(N,) from 0 to 1."""
    corrected: np.ndarray
    """(N,) whether the user set the label."""
    settings: MotionSettings
    names: Mapping[int, str] = field(default_factory=dict)
    """The names that the user gave to motions."""
    video_path: Path | None = None
    """Where the video is or, if it cannot be found, where it was."""
    notes: tuple[str, ...] = ()
    """What the user should know about the run, such as a scene cut."""
    times: np.ndarray | None = None
    """(F,) each frame's time in seconds, where known."""
    spacing: tuple[float, ...] | None = None
    """A pixel's size in `unit`, along x, y and perhaps z. None is 1 along each."""
    unit: str = "pixel"
    _: KW_ONLY
    scene: Scene = "moving"
    """How "what moves" was judged."""
    found_by: FoundBy = "feature tracks"
    """What found the objects."""
    cameras: np.ndarray | None = None
    """(F, 2, 3) from the background model to each frame, in pixels, where the scenery showed them."""
    outlines: Outlines = _NO_OUTLINES
    """The outlines that are stored."""
    divisions: tuple[Division, ...] = ()
    edited: bool = False
    """Whether a person has corrected or named anything."""
    command_set_up: AnalysisSettings = field(default_factory=AnalysisSettings)
    """The scale, zones and so on that the command wrote it with. Any other set-up is a person's work."""
    video_mark: VideoMark | None = None
    """What tells the video from another of its name, and which part of it is the clip."""
    later_parts: tuple[Path, ...] = ()
    """The files that follow `video_path`, if the recording is split."""
    beats: np.ndarray | None = None
    """(F,) each frame's place in the count, if numbered frames are missing."""
    bad_frames: tuple[int, ...] = ()
    """Those that are blank, damaged or mostly unlike the scene, in which nothing is measured."""
    size: tuple[int, ...] | None = None
    """The picture's pixels along x, y and perhaps z. None for tracks that have never had a clip."""
    labels_mark: VideoMark | None = None
    """What tells the label file that was tracked from another. Its path is the trajectories' `origin`."""
    detector: TrainedDetector | None = None
    """The one that it was segmented with, if any."""
    examples: tuple[Example, ...] = ()
    """Those of the detector's that were marked on this clip."""
    warning: str | None = None
    """Why it is not to be trusted, and what to do."""
    remedy: Remedy | None = None
    """What the warning asks for, if it is to teach, to give the count or to draw a region."""

    @property
    def video_paths(self) -> tuple[Path, ...]:
        """The recording's file or folder, or its parts in order. Empty if it came from none."""
        return () if self.video_path is None else (self.video_path, *self.later_parts)

    @property
    def is_volume(self) -> bool:
        """Whether its outlines are 3D."""
        return self.outlines.n_axes == 3

    @property
    def first_good_frame(self) -> int:
        """The first that was segmented and is not bad. Latencies and bins count from it."""
        bad = set(self.bad_frames)
        first = self.settings.tracker.first_frame
        return next((frame for frame in range(first, self.trajectories.n_frames) if frame not in bad), first)

    def __post_init__(self) -> None:
        freeze_arrays(self)

    @property
    def region(self) -> Any:
        """(H, W) or lazy (F, H, W) booleans that are true where objects were looked for, or None."""
        region = self.settings.region
        return None if region is None else region.mask(self.trajectories.n_frames)


class Shortcuts(NamedTuple):
    """Texts that make a run quick to open again. Each can be made anew from the rest."""

    summary: str | None = None
    packets: str | None = None


class _Header(BaseModel):
    format_version: int
    package_version: str
    n_frames: int
    cuts: tuple[PositiveInt, ...]
    settings: MotionSettings
    names: dict[int, str]
    notes: tuple[str, ...]
    video: str | None
    video_from_here: str | None
    later_videos: tuple[tuple[str, str | None], ...] = ()
    """`video` and `video_from_here` for each further part. New in version 8."""
    spacing: tuple[FiniteFloat, ...] | None
    unit: str
    scene: Scene = "moving"
    found_by: FoundBy = "feature tracks"
    divisions: tuple[Division, ...] = ()
    edited: bool = False
    command_set_up: AnalysisSettings = AnalysisSettings()
    video_mark: VideoMark | None = None
    bad_frames: tuple[int, ...] = ()
    size: Annotated[tuple[PositiveInt, ...], Field(min_length=2, max_length=3)] | None = None
    labels_mark: VideoMark | None = None
    track_file: str | None = None
    track_file_from_here: str | None = None
    track_unit: str = "pixel"
    has_detector: bool = False
    example_records: tuple[ExampleRecord, ...] = ()
    warning: str | None = None
    remedy: Remedy | None = None


_AS_THEY_ARE = [column.name for column in fields(Run) if column.name in _Header.model_fields]
"""The fields that a run and its header share."""


def write_run(
    path: str | os.PathLike[str],
    run: Run,
    progress: Progress | None = None,
    shortcuts: Shortcuts | None = None,
) -> None:
    progress, tracks, video = progress or Progress(), run.trajectories, run.video_path
    origin, here = tracks.origin or Origin(), Path(path).resolve().parent
    header = _Header(
        format_version=FORMAT_VERSION,
        package_version=__version__,
        n_frames=tracks.n_frames,
        cuts=tracks.cuts,
        video=None if video is None else str(video.absolute()),
        video_from_here=None if video is None else path_from(here, video),
        later_videos=tuple((str(part.absolute()), path_from(here, part)) for part in run.later_parts),
        track_file=None if origin.path is None else str(origin.path),
        track_file_from_here=None if origin.path is None else path_from(here, origin.path),
        track_unit=origin.unit,
        has_detector=run.detector is not None,
        example_records=records_of(run.examples),
        **{name: getattr(run, name) for name in _AS_THEY_ARE},
    )
    outlines = run.outlines.compacted()
    arrays = {
        "offsets": tracks.offsets,
        "frames": tracks.frames,
        "points": tracks.points,
        "ids": tracks.ids.astype(str)
        if tracks.ids is not None and tracks.ids.dtype == object
        else tracks.ids,
        "colours": tracks.colours,
        "labels": run.labels,
        "confidence": run.confidence,
        "corrected": run.corrected,
        "times": run.times,
        "beats": run.beats,
        "cameras": run.cameras,
        "example_masks": packed_masks(run.examples) if run.examples else None,
        **{f"detections/{column.name}": getattr(outlines, column.name) for column in fields(Outlines)},
    }
    # Positions hardly compress, and trying would make a long run slow to save.
    with atomic_path(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(RUN_HEADER, json.dumps(header.model_dump(), indent=2))
        write_arrays(archive, arrays, progress)
        for name, text in (shortcuts or Shortcuts())._asdict().items():
            if text is not None:
                archive.writestr(f"{name}.json", text)
        if run.detector is not None:
            write_detector(archive, run.detector)


def read_run(path: str | os.PathLike[str]) -> Run:
    path = Path(path)
    with reading(path, "a saved run"), zipfile.ZipFile(path) as archive:
        if RUN_HEADER not in archive.namelist():
            raise ValueError(f"it has no {RUN_HEADER}")
        saved = json.loads(archive.read(RUN_HEADER))
        if saved["format_version"] <= FORMAT_VERSION:
            # A setting that has since been dropped must not lock anyone out of their tracks.
            header = _Header.model_validate(saved, extra="ignore")
            arrays = _arrays(archive)
            run = _run(header, arrays, path)
            if header.has_detector:
                run = replace(run, detector=read_detector(archive))
            if header.format_version <= 5:
                run = _from_version_5(run)
            if header.format_version <= 3:
                run = _from_version_3(run)
            if header.format_version <= 2:
                run = _from_version_2(run, saved, arrays)
            return _from_version_1(run) if header.format_version == 1 else run
    raise newer_file(path, saved)


def _arrays(archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    names = [name for name in archive.namelist() if name.startswith("detections/")]
    if sum(archive.getinfo(name).file_size for name in names) <= MOST_OUTLINE_BYTES:
        return read_arrays(archive)
    return read_arrays(archive, skipped=names) | spooled_arrays(archive, names)


def read_shortcuts(path: Path) -> Shortcuts:
    with reading(path, "a saved run"), zipfile.ZipFile(path) as archive:
        members = (f"{name}.json" for name in Shortcuts._fields)
        return Shortcuts(
            *(archive.read(name).decode() if name in archive.namelist() else None for name in members)
        )


def read_fingerprint(path: Path) -> str | None:
    """That of the run's labels or else of its video, without reading its arrays."""
    with reading(path, "a saved run"), zipfile.ZipFile(path) as archive:
        saved = json.loads(archive.read(RUN_HEADER))
        mark = saved.get("labels_mark" if saved.get("found_by") == "labels" else "video_mark")
        return mark and mark[0]


def _run(header: _Header, arrays: dict[str, np.ndarray], path: Path) -> Run:
    def array(name: str, dtype: type, *shape: int) -> np.ndarray:
        require(name in arrays and arrays[name].shape == shape, name)
        return arrays[name].astype(dtype, casting="same_kind", copy=False)

    n_tracks, (n_rows, n_axes) = len(arrays["labels"]), arrays["points"].shape
    ids, times, here = arrays.get("ids"), arrays.get("times"), path.resolve().parent
    tracks = Trajectories(
        array("offsets", np.int64, n_tracks + 1),
        array("frames", np.int32, n_rows),
        array("points", np.float32, n_rows, n_axes),
        header.n_frames,
        header.cuts,
        ids,
        array("colours", np.uint8, n_tracks, 3) if "colours" in arrays else None,
        _origin(header, times, here),
    )
    _check_tracks(tracks)
    labels, confidence = array("labels", np.int32, n_tracks), array("confidence", np.float32, n_tracks)
    require(np.all((labels >= 0) & (labels <= MAX_LABEL)), "labels")
    require(times is None or len(times) >= tracks.n_frames, "times")
    outlines = _NO_OUTLINES if header.format_version == 1 else _outlines(arrays, tracks.n_frames)
    _check_header(header, outlines, n_axes)
    cameras = array("cameras", np.float32, tracks.n_frames, 2, 3) if "cameras" in arrays else None
    require(
        cameras is None or (np.isfinite(cameras).all() and np.linalg.det(cameras[..., :2]).all()), "cameras"
    )
    beats = arrays.get("beats")
    videos = _videos(header, here)
    return Run(
        tracks,
        labels,
        confidence,
        array("corrected", np.bool_, n_tracks),
        video_path=next(iter(videos), None),
        later_parts=tuple(videos[1:]),
        times=None if times is None else array("times", np.float64, len(times)),
        cameras=cameras,
        outlines=outlines,
        beats=None if beats is None else array("beats", np.float64, max(len(beats), tracks.n_frames)),
        examples=examples_from(header.example_records, arrays.get("example_masks")),
        **{name: getattr(header, name) for name in _AS_THEY_ARE},
    )


def _videos(header: _Header, here: Path) -> list[Path]:
    if not header.video:
        return []
    mark = header.video_mark
    places = [(header.video, header.video_from_here), *header.later_videos]
    fingerprints = () if mark is None else (mark.fingerprint, *mark.later_fingerprints)
    require(len(fingerprints) <= len(places), "video's parts")
    return [find_video(was, near, here, own) for (was, near), own in zip_longest(places, fingerprints)]


def _check_header(header: _Header, outlines: Outlines, n_axes: int) -> None:
    require(header.spacing is None or len(header.spacing) == n_axes, "spacing's axes")
    if header.found_by == "labels" or outlines.n_axes == 3:
        require(len(header.size or ()) == outlines.n_axes == n_axes, "picture's axes")
    ends = np.reshape(header.divisions, (-1, 2))
    require(np.all((ends >= 0) & (ends <= (MAX_LABEL, header.n_frames - 1))), "divisions")


def _from_version_5(run: Run) -> Run:
    """It has no remedy. Only a taught detector gave warnings, and each asks for more teaching."""
    return run if run.warning is None else replace(run, remedy="teach")


def _from_version_3(run: Run) -> Run:
    """It does not say what found the objects. Subtraction outlined all but those made by hand."""
    is_outlined = np.isin(np.unique(run.labels[run.labels > BACKGROUND]), run.outlines.motion)
    is_subtracted = (
        run.scene == "still" and len(run.outlines) > 0 and 2 * is_outlined.sum() >= len(is_outlined)
    )
    return replace(run, found_by="background" if is_subtracted else "feature tracks")


def _from_version_2(run: Run, saved: dict[str, Any], arrays: dict[str, np.ndarray]) -> Run:
    """It has parents in place of divisions, and a region beside the settings, a plane for each frame."""
    parents = {int(child): parent for child, parent in saved.get("parents", {}).items()}
    require(all(0 <= label <= MAX_LABEL for pair in parents.items() for label in pair), "parents")
    run = replace(run, divisions=divisions_of(parents, run.outlines))
    if (region_shape := saved["region_shape"]) is None:
        return run
    planes = np.split(arrays["region"], arrays["region_offsets"][1:-1])
    require(len(planes) == prod(region_shape[:-2]), "region's planes")
    changes = {
        frame: b64encode(plane.tobytes()).decode("ascii")
        for frame, plane in enumerate(planes)
        if frame == 0 or not np.array_equal(plane, planes[frame - 1])
    }
    region = Region(size=(region_shape[-1], region_shape[-2]), planes=changes)
    return replace(run, settings=run.settings.model_copy(update={"region": region}))


def _from_version_1(run: Run) -> Run:
    """It has no scene, stores no outlines, and shows an edit only by its traces."""
    tracks, sizes = run.trajectories, np.bincount(run.labels, minlength=BACKGROUND + 1)[BACKGROUND:]
    was_footage = tracks.colours is not None or tracks.lengths.max(initial=0) < 2
    edited = run.corrected.any() or run.names or sizes.argmax() != 0
    return replace(run, scene="moving" if was_footage else choose_scene(tracks), edited=bool(edited))


def _outlines(arrays: dict[str, np.ndarray], n_frames: int) -> Outlines:
    n_rows, n_axes = arrays["detections/position"].shape
    require(n_axes in (2, 3), "outlines")
    blank = Outlines.of(n_axes=n_axes)
    # Version 2 marks nothing as painted, and version 3 nothing as repaired.
    arrays = dict.fromkeys(("detections/painted", "detections/repair"), np.zeros(n_rows, bool)) | arrays
    arrays.setdefault("detections/head", np.full(n_rows, np.nan, np.float32))  # new in version 7
    columns = {}
    for name in (column.name for column in fields(Outlines)):
        like, saved = getattr(blank, name), arrays[f"detections/{name}"]
        require(saved.shape == (len(saved) if name == "bits" else n_rows, *like.shape[1:]), "outlines")
        columns[name] = saved.astype(like.dtype, casting="same_kind", copy=False)
    found = Outlines(**columns)
    in_clip = np.all(np.diff(found.frame, prepend=0, append=n_frames - 1) >= 0) or not n_rows
    labelled = np.all((found.motion >= 0) & (found.motion <= MAX_LABEL))
    sides = found.box[:, n_axes:] - found.box[:, :n_axes]
    sized = np.all(sides >= 0) and np.all(found.bitmap_shape >= 0)
    require(n_axes == 2 or np.array_equal(sides[:, ::-1], found.bitmap_shape), "outlines")
    require(np.all(found.repair < len(Repair)) and np.isfinite(found.position).all(), "outlines")
    stored = np.all(
        (found.bitmap_start >= 0) & (found.bitmap_start + found.packed_lengths() <= len(found.bits))
    )
    require(in_clip and labelled and sized and stored and np.all(found.box >= 0), "outlines")
    release(found.bits)
    return found


def _check_tracks(tracks: Trajectories) -> None:
    offsets, frames = tracks.offsets, tracks.frames
    require(offsets[0] == 0 and offsets[-1] == len(frames) and np.all(tracks.lengths >= 0), "offsets")
    steps_back = np.flatnonzero(frames[1:] <= frames[:-1]) + 1
    in_clip = frames.min(initial=0) >= 0 and frames.max(initial=-1) < tracks.n_frames
    require(in_clip and is_among(steps_back, offsets).all(), "frames")
    require(tracks.points.shape[1] in (2, 3) and np.isfinite(tracks.points).all(), "points")
    require(tracks.ids is None or tracks.ids.shape == (len(tracks),), "ids")


def _origin(header: _Header, times: np.ndarray | None, here: Path) -> Origin | None:
    if header.track_file is None:
        return None
    places = places_of(header.track_file, header.track_file_from_here, here)
    return Origin(next(iter(places), Path(header.track_file)), header.track_unit, times)
