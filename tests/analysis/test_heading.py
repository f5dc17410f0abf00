"""Heading, nose, tail base and turning, against the poses that were drawn."""

from dataclasses import replace

import numpy as np
import pytest
from animals import BUILDS, ROUTINE, centred, covers, filmed, heading_errors, perform
from arenas import known_result, walk
from faultless import outlined

import napari_gops as gops
from napari_gops.analysis.posture.turning import turning_rates
from napari_gops.objects.outlines import Outline, Outlines

pytestmark = pytest.mark.slow

SIZE = 260, 220
LENGTH = 32
POSTURE = {"measures": ["posture"]}


def acted(build, acts=ROUTINE, length=LENGTH, heading=20):
    poses = centred(perform(acts, length, (0, 0), heading), SIZE)
    return poses, covers(build, poses, length, SIZE)


def headings(result, motion=2):
    return result.to_dataframe().query(f"motion == {motion}")["heading"].to_numpy()


def differences(one, other):
    return np.abs((one - other + 180) % 360 - 180)


@pytest.fixture(scope="module")
def mouse():
    poses, cover = acted("mouse")
    return poses, cover, gops.segment_video(filmed(cover))


@pytest.fixture(scope="module")
def pair():
    return outlined([acted("pear", ROUTINE[:3], heading=heading)[1] > 0.5 for heading in (0, 100)])


def test_a_segmented_mouse_faces_its_way_with_or_without_its_video(mouse, tmp_path):
    poses, _, result = mouse
    assert np.mean(heading_errors(result.to_dataframe(), [poses]) < 15) > 0.98
    result.save(tmp_path / "a.gops")
    reopened = gops.load(tmp_path / "a.gops")
    assert reopened.frames is None and np.array_equal(headings(reopened), headings(result))


@pytest.mark.parametrize("build", BUILDS)
def test_any_build_keeps_its_head_as_it_stops_backs_up_and_spins(build):
    poses, cover = acted(build, length=12 if build == "larva" else LENGTH)
    assert np.mean(heading_errors(outlined([cover > 0.5]).to_dataframe(), [poses]) < 15) > 0.95


@pytest.mark.parametrize(
    ("build", "acts"),
    [
        ("ellipse", [(30, -0.04, 0), (50, 0.08, 2), (50, -0.04, 0)]),
        ("pear", [(30, 0.1, 0), (1, 0, 120), (15, 0, 0), (10, -0.04, 0)]),
        ("mouse", [(30, 0, 0), (20, -0.03, 0)]),
    ],
    ids=["backs up at both ends", "whips round", "only its tail tells"],
)
def test_travel_alone_does_not_decide(build, acts):
    poses, cover = acted(build, acts)
    assert heading_errors(outlined([cover > 0.5]).to_dataframe(), [poses]).max() < 15


@pytest.mark.parametrize("build", ["pear", "fish"])
@pytest.mark.parametrize("heading", [40, 220])
def test_an_animal_that_never_travels_is_taken_to_be_like_the_others(build, heading):
    poses, resting = acted(build, [(40, 0, 0)], heading=heading)
    result = outlined([resting > 0.5, acted(build, ROUTINE[:1])[1] > 0.5])
    assert differences(headings(result), poses[:, 2]).max() < 15


def test_pixels_that_are_not_square_stretched_bitmaps_and_pieces_give_the_same():
    poses, cover = acted("pear", ROUTINE[:4], length=48)
    masks = cover > 0.5
    squeezed = outlined([masks[:, :, ::2]], spacing=(2.0, 1.0))
    whole = [Outline.from_mask(frame, 2, mask) for frame, mask in enumerate(masks)]
    coarse = Outlines.of(each._replace(bitmap=each.bitmap[::2, ::2]) for each in whole)
    is_left = np.arange(SIZE[0]) < poses[:, 0, None, None]
    halves = Outlines.of(
        Outline.from_mask(frame, 2, mask)
        for side in (is_left, ~is_left)
        for frame, mask in enumerate(masks & side)
    )
    plain = outlined([masks])
    for result in squeezed, replace(plain, outlines=coarse), replace(plain, outlines=halves):
        table = result.to_dataframe(**POSTURE)
        assert differences(table["heading"], poses[:, 2]).max() < 6
        assert table["body_length"].mean() == pytest.approx(48, abs=2)


def test_what_has_no_axis_faces_the_way_that_it_last_travelled():
    paths = [walk((0, 30, 30), (10, 30, 80), (20, 30, 80), (30, 90, 80)), walk((0, 150, 99), (30, 150, 99))]
    discs = known_result(paths)
    for result in discs, replace(discs, outlines=Outlines.of()):
        assert headings(result) == pytest.approx([90] * 20 + [0] * 11, abs=1e-3)
        assert np.isnan(headings(result, 3)).all()


def test_volumes_and_empty_results_have_the_columns(pair):
    labels = np.zeros((4, 6, 20, 30), np.uint8)
    labels[:, 1:4, 5:9, 4:20] = 1
    volumes = gops.track_labels(labels)
    assert volumes.to_dataframe(**POSTURE)[["heading", "nose_x", "turning_rate"]].isna().all(axis=None)
    with pytest.raises(ValueError, match="only in 2D"):
        volumes.flip_heading(2)
    empty = pair.remove(2).remove(3)
    everything = {"measures": ["posture", "freezing", "shape"]}
    assert "heading" in empty.to_dataframe(**everything) and empty.summary(**everything).empty
    assert empty.freezing().empty


def test_nose_and_tail_base_are_the_ends_of_the_body(mouse):
    poses, _, result = mouse
    table = result.calibrated(0.5, "mm").to_dataframe(**POSTURE)
    ahead = LENGTH / 2 * np.c_[np.cos(np.radians(poses[:, 2])), np.sin(np.radians(poses[:, 2]))]
    for name, truth in ("nose", poses[:, :2] + ahead), ("tail_base", poses[:, :2] - ahead):
        errors = np.linalg.norm(2 * table[[f"{name}_x", f"{name}_y"]] - truth, axis=1)
        assert np.percentile(errors, 95) < 2.5
    assert result.summary(**POSTURE)["mean_body_length"][0] == pytest.approx(LENGTH, rel=0.08)


def test_turning_is_signed_and_counts_neither_jitter_nor_flips(mouse):
    poses, _, result = mouse
    result = result.calibrated(frame_interval=0.04).flip_heading(2, 45, 60)
    truth = 25 * np.gradient(poses[:, 2])
    assert np.median(np.abs(result.to_dataframe(**POSTURE)["turning_rate"] - truth)) < 8
    assert result.summary(**POSTURE)["mean_turning_rate"][0] == pytest.approx(np.abs(truth).mean(), rel=0.05)
    jitter = np.random.default_rng(0).normal(179, 3, 500)
    rates = turning_rates((jitter + 180) % 360 - 180, np.arange(500), np.zeros(500), np.full(500, 30))
    assert np.abs(rates).mean() < 0.03 * np.abs(np.diff(jitter)).mean()


def test_a_novel_object_is_explored_by_the_nose_and_not_by_the_rump():
    acts = [(20, 0.08, 0), (25, 0, 0), (1, 0, 60), (2, 0, 60), (25, 0, 0), (20, 0.08, 0)]
    poses, cover = acted("mouse", acts, heading=0)
    x, y = poses[30, :2]
    zone = [(x + 11, y - 8), (x + 40, y - 8), (x + 40, y + 8), (x + 11, y + 8)]
    result = outlined([cover > 0.5]).with_analysis(zones={"object": zone})
    assert result.summary()["time_in_object"][0] == 0
    (visit,) = result.visits(nose_zones=["object"]).itertuples()
    assert (visit.first_frame, visit.last_frame) == pytest.approx((18, 44), abs=1)


def test_a_hidden_animal_has_a_guessed_heading_and_no_nose():
    poses, cover = acted("pear", ROUTINE[:1])
    table = outlined([cover > 0.5], hidden=range(10, 20)).to_dataframe(**POSTURE)
    assert differences(table["heading"], poses[:, 2]).max() < 5
    assert table["nose_x"].isna().equals(table["inferred"])


def test_a_flip_changes_exactly_its_frames_and_twice_restores(pair, tmp_path):
    before = pair.to_dataframe(**POSTURE)
    flipped = pair.flip_heading(2, 10, 19)
    flipped.save(tmp_path / "a.gops")
    after = gops.load(tmp_path / "a.gops").to_dataframe(**POSTURE)
    is_within = (before["motion"] == 2) & before["frame"].between(10, 19)
    assert differences(after["heading"], before["heading"]).tolist() == pytest.approx(180 * is_within)
    assert after["nose_x"][is_within].tolist() == pytest.approx(before["tail_base_x"][is_within], abs=1.5)
    assert flipped.edited and flipped.flip_heading(2, 10, 19).to_dataframe(**POSTURE).equals(before)


def test_a_flip_stays_with_its_outlines(pair):
    flipped = pair.flip_heading(2)
    wanted = headings(flipped)
    assert headings(flipped.swap(2, 3), 3) == pytest.approx(wanted)
    cut, new = flipped.cut(2, 55)  # it only backs up from there
    assert headings(cut, new) == pytest.approx(wanted[55:])
    assert headings(cut.merge(new, 2)) == pytest.approx(wanted)
    filmed_too = flipped.with_video(np.zeros((len(wanted), *SIZE[::-1]), np.uint8))
    painted = filmed_too.with_mask(3, 2, flipped.masks[3] == 2, nearby=False)
    assert headings(painted) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((1,), "background"), ((2, 9, 5), "earlier first"), ((2, 0, 999), "0 to 79"), ((2, 60), "is seen")],
)
def test_an_impossible_flip_is_refused(pair, arguments, message):
    with pytest.raises(ValueError, match=message):
        pair.remove(2, 50).flip_heading(*arguments)
