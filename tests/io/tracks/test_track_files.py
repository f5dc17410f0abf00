from contextlib import suppress

import numpy as np
import pytest
from fuzzing import damaged
from scipy.io import savemat

from napari_gops.io.tracks.files import read_tracks

nan = np.nan
OURS = 'track_id,frame,x,y,name\n2,0,1.5,20,a\n2,1,2.5,21,a\n10,1,-7,0.25,"b, c"\n10,2,1008,1,"b, c"\n'
POSITIONS = np.array([[[1.5, 20], [2.5, 21], [nan, nan]], [[nan, nan], [-7, 0.25], [1008, 1]]])
HEADINGS, *ROWS = OURS.splitlines(keepends=True)
TABLES = {
    "ours": OURS,
    "semicolons and decimal commas": OURS.replace(",", ";").replace(".", ","),
    "quoted decimal commas": OURS.replace("1.5", '"1,5"').replace("2.5", '"2,5"').replace("0.25", '"0,25"'),
    "tabs": OURS.replace(",", "\t"),
    "Windows": "\ufeff" + OURS.replace("\n", "\r\n"),
    "other case and units": " Track ID,FRAME,X (px),Y [px],Name\n" + "".join(ROWS),
    "titles and blank rows": "Ants, day 2\n\n" + OURS.replace("a\n", "a\n\n,,,,\n"),
    "shuffled": HEADINGS + "".join(ROWS[::-1]),
    "two files joined": HEADINGS + "".join(ROWS[:2]) + HEADINGS + "".join(ROWS[2:]),
    "a total": OURS + "Total,4,1005,42.25,\n",
    "unseen points": OURS + "2,2,,,a\n10,0,NaN,NA,b\n",
    "napari's tracks": "track_id,t,y,x\n2.0,0.0,20,1.5\n2.0,1.0,21,2.5\n10.0,1.0,0.25,-7\n10.0,2.0,1,1008\n",
    "napari's points": "index,axis-0,axis-1,axis-2,track_id\n"
    "0,0,20,1.5,2\n1,1,21,2.5,2\n2,1,.25,-7,10\n3,2,1,1008,10",
    "trackpy": "frame,y,x,mass,frame,particle\n"
    "0,20,1.5,9,0,2\n1,21,2.5,9,1,2\n1,.25,-7,9,1,10\n2,1,1008,9,2,10\n",
    "TrackMate": """LABEL,ID,TRACK_ID,QUALITY,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME
Label,Spot ID,Track ID,Quality,X,Y,Z,T,Frame
Label,Spot ID,Track ID,Quality,X,Y,Z,T,Frame
,,,(quality),(µm),(µm),(µm),(sec),
ID7,7,10,3.1,1008,1,0.0,1.0,2
ID4,4,2,3.1,1.5,20,0.0,0.0,0
ID9,9,,3.1,55,55,0.0,0.0,0
ID5,5,2,3.1,2.5,21,0.0,0.5,1
ID6,6,10,3.1,-7,0.25,0.0,0.5,1
""",
}


def read_text(folder, text, encoding="utf-8"):
    (folder / "a.CSV").write_bytes(text.encode(encoding))
    return read_tracks(folder / "a.CSV")


@pytest.mark.parametrize("name", TABLES)
def test_every_form_of_a_table_gives_the_same_tracks(tmp_path, name):
    tracks = read_text(tmp_path, TABLES[name])
    np.testing.assert_array_equal(tracks.to_array(), POSITIONS)
    assert tracks.ids.tolist() == [2, 10]


def test_an_older_encoding_does_no_harm_to_the_numbers(tmp_path):
    np.testing.assert_array_equal(read_text(tmp_path, TABLES["TrackMate"], "cp1252").to_array(), POSITIONS)


def test_what_looks_alike_on_screen_is_read_alike(tmp_path):
    tracks = read_text(tmp_path, "id,frame,x\uff08mm\uff09,y\nant 1,0,3,2\nant\xa01,1,4,2\n")
    assert (len(tracks), tracks.origin.unit) == (1, "mm")


def test_times_that_cannot_be_read_get_a_note(tmp_path):
    assert (
        "per frame" in read_text(tmp_path, "id,frame,t (s),x,y\n1,0,0 s,1,2\n1,1,5 s,1,2\n").origin.notes[0]
    )


def test_depth_and_named_tracks(tmp_path):
    tracks = read_text(tmp_path, "id,t,z,y,x\nnose,0,3,2,1\nnose,1,6,5,4\near,0,9,8,7\n")
    assert tracks.ids.tolist() == ["ear", "nose"]
    assert tracks.points.tolist() == [[7, 8, 9], [1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "No row has the headings"),
        ("frame,x,y\n0,1,2\n", "track id"),
        (HEADINGS, "no tracked points"),
        ("id,frame,x,y\n1,0,1,5,2,5\n", "Line 2 has 6 of 4 cells.*decimal commas"),
        (OURS + "10,3,4", "Line 6 has 3 of 5 cells"),
        (OURS.replace("1008", '"1,008"'), "'1,008'.*thousands"),
        ('id,frame,x,y\n1,0,"1,008",2\n', "'1,008'.*thousands"),
        (OURS.replace("21", "21 px"), "Line 3: '21 px'"),
        (OURS.replace("2,1,", "2,0.04,"), "Line 3.*not times"),
        (OURS + ROWS[0], "Track 2 has two positions in frame 0"),
        (OURS.replace("21", "inf"), "infinite"),
        (OURS.encode("utf-16-le").decode(), "not UTF-8"),
    ],
)
def test_a_table_that_is_wrong_or_ambiguous_names_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"a\.CSV.*{message}"):
        read_text(tmp_path, text)


@pytest.mark.parametrize(
    ("units", "unit", "interval", "encoding"),
    [
        ("(µm),(µm),(µm),(sec)", "um", 0.5, "utf-8"),
        ("(µm),(µm),(µm),(min)", "um", 30, "cp1252"),
        ("(micron),(micron),(micron),(msec)", "um", 0.0005, "utf-8"),
        ("(nm),(nm),(nm),(frame)", "nm", None, "utf-8"),
        ("(pixel),(pixel),(pixel),(hour)", "pixel", 1800, "utf-8"),
    ],
)
def test_trackmates_units_and_times_are_kept(tmp_path, units, unit, interval, encoding):
    origin = read_text(tmp_path, TABLES["TrackMate"].replace("(µm),(µm),(µm),(sec)", units), encoding).origin
    assert (origin.unit, origin.notes) == (unit, ())
    assert origin.times is None if interval is None else np.allclose(origin.times, np.arange(3) * interval)


def test_units_in_headings_are_kept_and_brought_to_that_of_x(tmp_path):
    tracks = read_text(tmp_path, "id,frame,Time [ms],x (mm),y (cm)\n1,1,40,1,2\n1,3,120,3,4\n")
    assert tracks.origin.unit == "mm" and tracks.points.tolist() == [[1, 20], [3, 40]]
    np.testing.assert_allclose(tracks.origin.times, [0, 0.04, 0.08, 0.12], atol=1e-12)
    with pytest.raises(ValueError, match="mm and px"):
        read_text(tmp_path, "id,frame,x (mm),y (px)\n1,1,1,2\n")


@pytest.mark.parametrize("row", ["", ",,,,(ell),(ell),(ell),(sec),\n", ",,,,(µm),(µm),(µm),(moon),\n"])
def test_units_that_are_missing_or_unknown_get_a_note(tmp_path, row):
    table = TABLES["TrackMate"].replace(",,,(quality),(µm),(µm),(µm),(sec),\n", row)
    assert "unit" in read_text(tmp_path, table).origin.notes[0]


def grid_of_tracks(n_frames):
    """16 points on a grid that drift, their visibility, and what should be read."""
    grid = 20.0 * np.indices((4, 4)).reshape(2, -1).T
    positions = grid[:, None] + np.arange(n_frames)[:, None] * [3, -2]
    visible = np.random.default_rng(0).random(positions.shape[:2]) > 0.2
    return positions, visible, np.where(visible[..., None], positions, nan)


@pytest.mark.parametrize("n_frames", [5, 16, 40])
@pytest.mark.parametrize(
    "arrays",
    [
        lambda p, v: {"tracks": p, "visibles": v},
        lambda p, v: {"points": p, "occluded": ~v},
        lambda p, v: {"tracks": p, "occlusion": np.where(v, -3, 0.2)},
        lambda p, v: {"pred_tracks": p.swapaxes(0, 1)[None], "pred_visibility": v.T[None, ..., None]},
        lambda p, v: {"Tracks": p.swapaxes(0, 1), "Visibility": np.where(v.T, 0.9, 0.1)},
        lambda p, v: {"positions": np.where(v[..., None], p, nan)},
    ],
    ids=["TAPIR", "TAP-Vid", "logits", "CoTracker", "probabilities", "NaN"],
)
def test_point_trackers_arrays_in_either_order(tmp_path, arrays, n_frames):
    positions, visible, wanted = grid_of_tracks(n_frames)
    np.savez(tmp_path / "a.npz", **arrays(positions, visible))
    np.testing.assert_array_equal(read_tracks(tmp_path / "a.npz").to_array(), wanted)


@pytest.mark.parametrize("name", ["pred_tracks", "tracks"])
@pytest.mark.parametrize("shake", [0, 30])
@pytest.mark.parametrize("frames_first", [True, False])
def test_a_grid_that_moves_faster_than_its_pitch(tmp_path, name, shake, frames_first):
    path = np.arange(20)[:, None] * [25, 5] + np.random.default_rng(0).integers(-shake, shake + 1, (20, 2))
    positions = 2.0 * np.indices((8, 16))[::-1].reshape(2, -1).T[:, None] + path
    np.savez(tmp_path / "a.npz", **{name: (positions.swapaxes(0, 1) if frames_first else positions)[None]})
    np.testing.assert_array_equal(read_tracks(tmp_path / "a.npz").to_array(), positions)


@pytest.mark.parametrize(
    ("flags", "seen"),
    [
        ({"occlusion": [-4, -4, -0.5, 1], "expected_dist": [-4, 1, -0.5, -4]}, [1, 0, 0, 0]),
        ({"occluded": [0, 0, 0, 1], "expected_dist": [-4, 1, -0.5, -4]}, [1, 1, 1, 0]),
        ({"pred_visibility": [0.95, 0.8, 0.6, 0.1]}, [1, 0, 0, 0]),
        ({"vis": [0.95, 0.8, 0.95, 0.55], "confidence": [0.9, 0.9, 0.5, 1]}, [1, 1, 0, 0]),
        ({"pred_occluded": [0, 1, 0, 1]}, [1, 0, 1, 0]),
        ({"visibs": [1, 1, 0, 1], "valids": [1, 0, 1, 1]}, [1, 0, 0, 1]),
        ({"visibility": [0.3, 2, 5, 0.1]}, [1, 1, 1, 1]),
        ({"visible": [255, 0, 255, 0]}, [1, 0, 1, 0]),
    ],
    ids=["TAPIR", "decided", "CoTracker", "CoTracker3", "TAP-Vid", "PointOdyssey", "logits", "mask"],
)
def test_each_trackers_own_rule_says_what_is_visible(tmp_path, flags, seen):
    arrays = {name: np.tile(values, (16, 1)) for name, values in flags.items()}
    np.savez(tmp_path / "a.npz", tracks=grid_of_tracks(4)[0], **arrays)
    assert np.isfinite(read_tracks(tmp_path / "a.npz").to_array()[5, :, 0]).tolist() == seen


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"masks": np.zeros(3)}, r"no positions among \['masks'\]"),
        ({"tracks": np.zeros((2, 9, 8, 2))}, "for one video"),
        ({"tracks": np.zeros((9, 8, 2)), "visible": np.ones(9)}, "visibility"),
        ({"tracks": np.random.default_rng(0).random((30, 30, 2))}, "which axis is time"),
        ({"tracks": np.array([print], object)}, "allow_pickle"),
    ],
)
def test_arrays_that_are_wrong_or_ambiguous_name_the_cause(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        read_tracks(tmp_path / "a.npz")


def homogeneous(positions):
    return np.stack([*positions.transpose(2, 0, 1), np.ones(positions.shape[:2])])


def test_hopkins_is_turned_the_way_up_of_its_video(tmp_path):
    positions = grid_of_tracks(5)[0]
    y = homogeneous(positions * [1, -1] + [0, 480])
    savemat(tmp_path / "a.mat", {"y": y, "x": y / 500, "height": 480, "s": np.ones(16)})
    np.testing.assert_array_equal(read_tracks(tmp_path / "a.mat").to_array(), positions)


def test_kt3dmoseg_keeps_its_gaps_and_its_unseen_tracks(tmp_path):
    positions, visible, wanted = grid_of_tracks(5)
    visible[3], wanted[3] = False, nan
    savemat(tmp_path / "a.mat", {"Data": {"ySparse": homogeneous(positions), "visibleSparse": visible}})
    np.testing.assert_array_equal(read_tracks(tmp_path / "a.mat").to_array(), wanted)


def test_a_matlab_file_that_crashes_scipy_is_refused(tmp_path):
    savemat(tmp_path / "a.mat", {"y": np.ones((3, 2, 2))})
    doubles, unknown = (np.array([kind, 96], "<u4").tobytes() for kind in (9, 0))
    (tmp_path / "a.mat").write_bytes((tmp_path / "a.mat").read_bytes().replace(doubles, unknown))
    with pytest.raises(ValueError, match=r"a\.mat cannot be read"):
        read_tracks(tmp_path / "a.mat")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "count"), [("a.csv", 600), ("a.npz", 600), ("a.mat", 5)])
def test_a_damaged_file_is_refused_or_gives_usable_tracks(tmp_path, name, count):
    positions, visible, _ = grid_of_tracks(3)
    (tmp_path / "a.csv").write_text(TABLES["TrackMate"], encoding="utf-8")
    np.savez(tmp_path / "a.npz", tracks=positions, visibility=visible)
    data = {"ySparse": homogeneous(positions), "visibleSparse": visible}
    savemat(tmp_path / "a.mat", {"Data": data}, do_compression=True)
    for contents in damaged((tmp_path / name).read_bytes(), count):
        (tmp_path / name).write_bytes(contents)
        with suppress(ValueError):
            tracks = read_tracks(tmp_path / name)
            assert np.isfinite(tracks.points).all() and len(tracks.at(int(tracks.frames[0]))[0])
