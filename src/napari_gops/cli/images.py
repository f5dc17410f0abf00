"""napari-gops faces and napari-gops shapes."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args

from napari_gops.cli.bar import progress_bar, say
from napari_gops.cli.flags import add_settings, settings_from
from napari_gops.faces import FaceSettings
from napari_gops.io.atomic import Inputs
from napari_gops.io.exports.clusters import check_destination, check_table_name
from napari_gops.io.extensions import CLUSTERS_EXTENSION, has_extension
from napari_gops.io.stills.feature_tables import FEATURE_EXTENSIONS
from napari_gops.progress import Progress
from napari_gops.runs.batch.keeping import write_result
from napari_gops.shapes import ShapeSettings
from napari_gops.subspace.features import FeatureSettings, Metric

TABLE_ENDING = ".clusters.csv"


def add_commands(commands: Any) -> None:
    faces = _add(commands, "faces", "Group frontal faces by person, as crops or within photos or a video.")
    faces.set_defaults(run=_faces)
    add_settings(faces, FaceSettings)
    shapes = _add(commands, "shapes", "Group silhouettes, or labelled objects, by their outline.")
    shapes.set_defaults(run=_shapes)
    shapes.add_argument(
        "--labels", action="store_true", help="INPUT is a label image, as TIFF or PNG. Group its objects."
    )
    add_settings(shapes, ShapeSettings)


def _add(commands: Any, name: str, summary: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument(
        "input",
        type=Path,
        metavar="INPUT",
        help="A folder of images, in subfolders or not, a TIFF stack, a video, or a saved .gopsc file.",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path(),
        metavar="PATH",
        help="A .csv file, or the folder for NAME.clusters.csv. (default: the current folder)",
    )
    parser.add_argument(
        "--copy-to",
        type=Path,
        metavar="FOLDER",
        help="Also copy the files into a folder for each cluster, within this new or empty folder.",
    )
    parser.add_argument(
        "--features",
        type=Path,
        metavar="FILE",
        help="Group by this .npy or CSV table, which has a row for each image, and not by the pixels. "
        "If there are no images, give the table as INPUT.",
    )
    parser.add_argument(
        "--metric",
        choices=get_args(Metric),
        default="auto",
        help=f"For features. {FeatureSettings.model_fields['metric'].description}",
    )
    parser.add_argument(
        "--save",
        type=Path,
        metavar="FILE",
        help="Also write a .gopsc file, to correct the clusters in napari.",
    )
    return parser


def _faces(args: argparse.Namespace) -> int:
    from napari_gops.runs.images import cluster_faces

    return _run(args, cluster_faces, args.input, settings_from(args, FaceSettings))


def _shapes(args: argparse.Namespace) -> int:
    from napari_gops.io.clips.folder import read_label_image
    from napari_gops.io.stills.label_images import LabelledObjects
    from napari_gops.runs.images import cluster_shapes

    source = LabelledObjects(read_label_image(args.input)) if args.labels else args.input
    return _run(args, cluster_shapes, source, settings_from(args, ShapeSettings))


def _result(args: argparse.Namespace, cluster: Any, source: Any, settings: Any, progress: Progress) -> Any:
    from napari_gops.runs.clusters import load_clusters
    from napari_gops.runs.images import cluster_features

    if has_extension(args.input, (CLUSTERS_EXTENSION,)):
        return _regrouped(load_clusters(args.input), args, settings, progress)
    features, images = (args.input, None) if _is_table(args.input) else (args.features, source)
    if features is None:
        return cluster(source, settings=settings, progress=progress)
    settings = FeatureSettings.like(settings, args.metric)
    return cluster_features(features, images=images, settings=settings, progress=progress)


def _regrouped(saved: Any, args: argparse.Namespace, settings: Any, progress: Progress) -> Any:
    """A saved clustering is exported as it stands, unless a count or a sensitivity is given."""
    given = vars(args).keys() & type(settings).model_fields.keys()
    if given - {"n_clusters", "sensitivity"} or args.features or args.settings:
        raise ValueError(
            f"Only --clusters and --sensitivity apply to {args.input.name}. For the rest, give the images."
        )
    sensitivity = settings.sensitivity if "sensitivity" in given else None
    return saved.regroup(settings.n_clusters, sensitivity=sensitivity, progress=progress) if given else saved


def _is_table(path: Path) -> bool:
    return has_extension(path, FEATURE_EXTENSIONS) and not path.is_dir()


def _write(path: Path, ending: str, write: Callable[[Path], None]) -> None:
    for note in write_result(path, ending, write):
        say(note)


def _run(args: argparse.Namespace, cluster: Any, source: Any, settings: Any) -> int:
    from napari_gops.io.saved.clusters_file import check_clusters_name

    table = args.output
    if table.is_dir() or not table.suffix:
        table /= args.input.resolve().stem + TABLE_ENDING
    check_table_name(table)
    Inputs(filter(None, (args.input, args.features))).check(table)
    if args.save is not None:
        check_clusters_name(args.save)
    if args.copy_to is not None and not has_extension(args.input, (CLUSTERS_EXTENSION,)):
        if args.input.is_file():
            raise ValueError(f"--copy-to needs a folder of images, and {args.input.name} is one file.")
        check_destination(args.copy_to, args.input)
    with progress_bar() as progress:
        result = _result(args, cluster, source, settings, progress)
        if args.copy_to is not None:  # first, since the table may be meant for the same folder
            result.copy_files(args.copy_to, progress)
        if args.save is not None:
            _write(args.save, CLUSTERS_EXTENSION, partial(result.save, progress=progress))
    _write(table, TABLE_ENDING, result.write_csv)
    written = (f"Wrote {path}" for path in (table, args.save, args.copy_to) if path is not None)
    print(result.summary, *result.notes(), *written, sep="\n")
    return 0
