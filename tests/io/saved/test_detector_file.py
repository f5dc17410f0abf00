import io
import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fuzzing import damaged
from saved_detectors import LESSONS, example_detector, members, nudged, rewrite

import napari_gops as gops
from napari_gops.io.saved import detector_file
from napari_gops.io.saved.detector_file import FORMAT_VERSION

# Each was written by example_detector().save(path) when its version was current, and is never written again.
FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def saved(tmp_path):
    example_detector().save(tmp_path / "a.gopsd")
    return tmp_path / "a.gopsd"


def assert_same(detector, wanted):
    assert detector.lessons == wanted.lessons
    assert detector.model.profile == wanted.model.profile
    np.testing.assert_equal(dict(detector.model.weights), dict(wanted.model.weights))


def rewrite_header(path, **changes):
    contents = members(path)
    rewrite(path, contents | {"detector.json": json.dumps(json.loads(contents["detector.json"]) | changes)})


def test_a_detector_comes_back_as_saved_and_saves_to_the_same_bytes(saved):
    first = saved.read_bytes()
    gops.load_detector(saved).save(saved)
    assert saved.read_bytes() == first
    assert_same(gops.load_detector(saved), example_detector())


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_version_still_opens(version):
    path = FIXTURES / f"version_{version}.gopsd"
    detector = gops.load_detector(path)
    assert detector.lessons == LESSONS
    with np.load(path) as arrays:
        for name, weights in detector.model.weights.items():
            np.testing.assert_array_equal(weights, arrays[f"detector/weights/{name}"], strict=True)


def test_the_file_is_as_the_manual_describes_it(saved):
    with np.load(saved, allow_pickle=False) as archive:
        header = json.loads(archive["detector.json"])
        weights = {f"detector/weights/{name}" for name in header["weights"]}
        assert set(archive) == {"detector.json", "detector/masks/0", "detector/masks/1", *weights}
        bits = archive["detector/masks/0"]
    assert header["lessons"][0]["examples"][0] == {
        "frame": 1,
        "boxes": [[-1.5, 0, 3, 4.1], [2, 1, 7, 4], [0, 0, 2, 1]],
        "within": [0, 0, 6, 5],
        "mask_shapes": [[3, 3], None, [1, 2]],
    }
    assert bits.tolist() == [0b10001000, 0b10000000, 0b01000000]


def test_the_digest_follows_the_model_and_the_examples_and_not_the_names(saved):
    detector = example_detector()
    first, second = detector.lessons
    renamed = replace(detector, lessons=(first._replace(name="moved.mp4"), second))
    assert len({detector, renamed, gops.load_detector(saved), pickle.loads(pickle.dumps(detector))}) == 1

    def taught(example):
        return replace(detector, lessons=(first._replace(examples=(example,)),))

    others = [
        nudged(detector),
        replace(detector, lessons=(first._replace(fingerprint="other"), second)),
        taught(gops.Example(0, [(0, 0, 2, 2)])),
        taught(gops.Example(0, [(0, 0, 2, 3)])),
        taught(gops.Example(0, [(0, 0, 2, 2)], masks=[np.eye(2)])),
        taught(gops.Example(0, [(0, 0, 2, 2)], masks=[np.eye(2)[::-1]])),
    ]
    assert len({each.digest for each in (detector, *others)}) == 1 + len(others)


def test_its_repr_says_what_it_was_taught():
    detector = example_detector()
    assert repr(detector).endswith(": 4 boxes in 3 frames of 2 clips>")
    assert repr(replace(detector, lessons=LESSONS[1:])).endswith(": 1 box in 1 frame of an array>")


def test_a_failed_save_leaves_the_earlier_file_whole(saved, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    earlier = saved.read_bytes()
    monkeypatch.setattr(detector_file, "write_arrays", full_disk)
    with pytest.raises(OSError, match="No space"):
        nudged(example_detector()).save(saved)
    assert saved.read_bytes() == earlier
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("name", ["clip.mp4", "clip.gops", "faces.gopsc", "settings.json"])
def test_it_is_not_saved_over_another_kind_of_file(tmp_path, name):
    (tmp_path / name).write_text("precious")
    with pytest.raises(ValueError, match=r"would be overwritten.*\.gopsd"):
        example_detector().save(tmp_path / name)
    assert (tmp_path / name).read_text() == "precious"


def test_a_newer_version_asks_for_an_upgrade(saved):
    rewrite_header(saved, format_version=FORMAT_VERSION + 1, package_version="9.0", profile="changed")
    with pytest.raises(ValueError, match=r"newer napari-gops \(9\.0\).*Upgrade"):
        gops.load_detector(saved)


@pytest.mark.parametrize(
    ("name", "message"), [("version_4.gops", "holds no detector"), ("version_1.gopsc", "no detector.json")]
)
def test_our_other_files_are_refused(name, message):
    with pytest.raises(ValueError, match=message):
        gops.load_detector(FIXTURES / name)


@pytest.mark.parametrize("contents", [b"", b"x,y\n1,2\n", pickle.dumps({"weights": 1})])
def test_a_foreign_file_is_refused(saved, contents):
    saved.write_bytes(contents)
    with pytest.raises(ValueError, match=r"a\.gopsd cannot be read as a detector"):
        gops.load_detector(saved)


@pytest.mark.parametrize("changes", [{"format_version": "1"}, {"profile": {}}, {"weights": []}])
def test_a_header_that_does_not_fit_is_refused(saved, changes):
    rewrite_header(saved, **changes)
    with pytest.raises(ValueError, match=r"a\.gopsd cannot be read as a detector"):
        gops.load_detector(saved)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda array: array[:-1], "weights"),
        (lambda array: array * np.nan, "weights"),
        (lambda array: array.astype(object), "allow_pickle"),
    ],
)
def test_weights_that_do_not_fit_are_refused(saved, spoil, message):
    name, array = next(iter(example_detector().model.weights.items()))
    np.save(buffer := io.BytesIO(), spoil(array))
    rewrite(saved, members(saved) | {f"detector/weights/{name}.npy": buffer.getvalue()})
    with pytest.raises(ValueError, match=message):
        gops.load_detector(saved)


def test_a_missing_member_is_noticed(saved):
    contents = members(saved)
    for missing in set(contents) - {"detector/masks/1.npy"}:  # that lesson has no masks
        rewrite(saved, {name: data for name, data in contents.items() if name != missing})
        with pytest.raises(ValueError, match=r"a\.gopsd"):
            gops.load_detector(saved)


def test_a_damaged_file_is_refused_or_read_right(saved):
    whole = saved.read_bytes()
    with zipfile.ZipFile(saved) as archive:
        directory = archive.start_dir
    wanted = example_detector()
    for kept, part in ((b"", whole), (whole[:directory], whole[directory:])):
        for data in damaged(part, 100):
            saved.write_bytes(kept + data)
            try:
                assert_same(gops.load_detector(saved), wanted)
            except ValueError as error:
                assert "a.gopsd" in str(error)
