import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from napari_gops.io.clips.folder import read_label_image
from napari_gops.io.stills import images
from napari_gops.io.stills.images import as_stills, is_frame_sequence
from napari_gops.io.stills.label_images import LabelledObjects
from napari_gops.io.stills.thumbnails import as_float, grey

RAMP = (np.arange(24)[:, None] * 6 + np.arange(16) * 5).astype(np.uint8)


def save(folder, name, image=RAMP, **options):
    (folder / name).parent.mkdir(exist_ok=True, parents=True)
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(folder / name, **options)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        *((f"a.{ending}", RAMP) for ending in ("png", "JPG", "pgm", "tif")),
        *((f"deep.{ending}", RAMP.astype(np.uint16) * 257) for ending in ("png", "pgm", "tiff")),
        *((f"{mode}.png", Image.fromarray(RAMP).convert(mode)) for mode in ("RGB", "RGBA", "P", "LA")),
        ("print.jpeg", Image.fromarray(RAMP).convert("CMYK")),
        ("é float.tif", RAMP / np.float32(255)),
    ],
)
def test_every_kind_of_file_gives_the_same_picture(tmp_path, name, image):
    save(tmp_path, name, image)
    np.testing.assert_allclose(grey(as_float(as_stills(tmp_path).read(0))), RAMP / 255, atol=0.02)


@pytest.mark.parametrize("ending", ["jpg", "png", "tif"])
def test_exif_orientation_is_applied(tmp_path, ending):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # to be turned clockwise
    save(tmp_path, f"a.{ending}", np.rot90(RAMP), exif=exif)
    stills = as_stills(tmp_path)
    assert stills.typical_size == RAMP.shape
    np.testing.assert_allclose(stills.read(0).astype(int), RAMP, atol=4)


def test_subfolders_are_read_in_natural_order_and_strays_are_listed(tmp_path):
    for name in ("b/10.png", "b/2.png", "a.png", ".git/c.png"):
        save(tmp_path, name)
    for name in ("notes.txt", "b/._2.png", "empty.png"):
        (tmp_path / name).touch()
    tifffile.imwrite(tmp_path / "pages.tif", np.stack([RAMP] * 5))
    (tmp_path / "b/loop").symlink_to(tmp_path)
    stills = as_stills(tmp_path)
    assert stills.names == ["a.png", "b/2.png", "b/10.png"]
    assert stills.skipped == {
        "b/._2.png": "not an image",
        "empty.png": "damaged",
        "notes.txt": "not an image",
        "pages.tif": "a stack of several pages",
    }


def test_a_tiff_stack_is_its_pages(tmp_path):
    tifffile.imwrite(tmp_path / "pages.tif", np.stack([RAMP + page for page in range(5)]))
    np.testing.assert_array_equal(as_stills(tmp_path / "pages.tif").read(4), RAMP + 4)


def test_a_bad_source_names_its_cause(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="does not exist"):
        as_stills(tmp_path / "missing")
    with pytest.raises(ValueError, match="no readable images"):
        as_stills(tmp_path)
    save(tmp_path, "a.png")
    with pytest.raises(ValueError, match="neither a folder"):
        as_stills(tmp_path / "a.png")
    monkeypatch.setattr(images, "MAX_IMAGES", 1)
    with pytest.raises(ValueError, match="past the limit"):
        as_stills([RAMP, RAMP])


@pytest.mark.parametrize(
    ("names", "is_clip"),
    [
        ("1 2 10", True),
        ("cam2_001_0.04 cam2_002_0.08", True),
        ("s1_1 s1_2 s2_1 s2_2", False),
        ("ann1 ann2 bob1", False),
        ("a/1 a/2 cover", False),
    ],
)
def test_frames_are_told_from_stills(tmp_path, names, is_clip):
    for name in names.split():
        save(tmp_path, f"{name}.png")
    assert is_frame_sequence(tmp_path) == is_clip


def test_numbered_images_of_mixed_sizes_are_stills(tmp_path):
    save(tmp_path, "1.png")
    save(tmp_path, "2.png", RAMP[2:])
    assert not is_frame_sequence(tmp_path)


def test_each_planes_objects_stand_alone():
    labels = np.zeros((3, 6, 6), np.uint8)
    labels[0, :2, :2], labels[0, 2:, :3], labels[2, 1, 1] = 4, 9, 4
    objects = LabelledObjects(labels)
    assert objects.names == ["0/4", "0/9", "2/4"]
    np.testing.assert_array_equal(objects.painted(np.array([4, 9, 4])), labels)


def test_a_palette_png_gives_its_indices_and_a_colour_one_is_refused(tmp_path):
    save(tmp_path, "labels.png", Image.fromarray(RAMP).convert("P"))
    save(tmp_path, "colour.tif", np.dstack([RAMP] * 3))
    np.testing.assert_array_equal(read_label_image(tmp_path / "labels.png"), RAMP)
    with pytest.raises(ValueError, match="in colour"):
        read_label_image(tmp_path / "colour.tif")
