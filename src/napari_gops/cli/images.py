"""napari-gops faces and napari-gops shapes."""

import argparse
from pathlib import Path
from typing import Any

from napari_gops.cli.bar import progress_bar
from napari_gops.cli.flags import add_settings, settings_from
from napari_gops.faces import FaceSettings
from napari_gops.io.atomic import make_folder
from napari_gops.io.cluster_exports import check_destination, check_table_name
from napari_gops.shapes import ShapeSettings


def add_commands(commands: Any) -> None:
    faces = _add(commands, "faces", "Group roughly aligned face crops of one pose by person.")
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
        "input", type=Path, metavar="INPUT", help="A folder of images, in subfolders or not, or a TIFF stack."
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
    return parser


def _faces(args: argparse.Namespace) -> int:
    from napari_gops.runs.images import cluster_faces

    return _run(args, cluster_faces, args.input, settings_from(args, FaceSettings))


def _shapes(args: argparse.Namespace) -> int:
    from napari_gops.io.objects import LabelledObjects, read_label_image
    from napari_gops.runs.images import cluster_shapes

    source = LabelledObjects(read_label_image(args.input)) if args.labels else args.input
    return _run(args, cluster_shapes, source, settings_from(args, ShapeSettings))


def _run(args: argparse.Namespace, cluster: Any, source: Any, settings: Any) -> int:
    table = args.output
    if table.is_dir() or not table.suffix:
        table /= f"{args.input.resolve().stem}.clusters.csv"
    check_table_name(table)
    if args.copy_to is not None:
        if args.input.is_file():
            raise ValueError(f"--copy-to needs a folder of images, and {args.input.name} is one file.")
        check_destination(args.copy_to, args.input)
    with progress_bar() as progress:
        result = cluster(source, settings=settings, progress=progress)
        if args.copy_to is not None:  # first, since the table may be meant for the same folder
            result.copy_files(args.copy_to, progress)
    make_folder(table.parent)
    result.write_csv(table)
    written = (f"Wrote {path}" for path in (table, args.copy_to) if path is not None)
    print(result.summary, *result.notes(), *written, sep="\n")
    return 0
