import numpy as np
import pytest
from scenes import QUICK, Thing, film, steady

import napari_gops as gops
from napari_gops.motion.synthetic import Camera, arena

pytestmark = pytest.mark.slow

THINGS = [Thing(2, (70, 60), steady(20, 20, 3), (1, 0.5, 0.5)), Thing(3, (55, 50), steady(230, 110, -2, -1))]
CLIPS = {
    "a pan": (lambda: film(THINGS, 20, (-2, 1))[0], "moving"),
    "camouflage before a fixed camera": (lambda: film(THINGS, 20)[0], "still"),
    "a drifting arena": (lambda: arena(3, 40, Camera((256, 192), texture=20, drift=(6, 3)))[:], "still"),
}


@pytest.mark.parametrize("name", CLIPS)
def test_a_clip_and_its_exported_tracks_are_the_same_scene(name, tmp_path):
    make, scene = CLIPS[name]
    result = gops.segment_video(make(), settings=QUICK)
    result.export(tmp_path / "tracks.csv")
    assert result.scene == gops.segment_trajectories(gops.read_tracks(tmp_path / "tracks.csv")).scene == scene


def test_picked_tracks_are_rigid_though_their_background_rests_and_the_user_may_say_otherwise():
    rng = np.random.default_rng(0)
    moves = np.where(np.arange(300)[:, None, None] < 200, 0, (2, 1)) * np.arange(15)[:, None]
    tracks = rng.uniform(0, 400, (300, 1, 2)) + moves + rng.normal(0, 0.1, moves.shape)
    assert gops.segment_trajectories(tracks).scene == "rigid"
    assert gops.segment_trajectories(tracks, settings=gops.MotionSettings(scene="moving")).scene == "moving"


@pytest.mark.parametrize(("side", "scene"), [(10, "rigid"), (30, "moving")])
def test_a_chequerboard_is_rigid_and_a_dense_grid_samples_the_picture(side, scene):
    corners = 400 / side * np.indices((side, side)).reshape(2, -1, 1).transpose(1, 2, 0)
    assert gops.segment_trajectories(corners + (5, 2) * np.arange(15)[:, None]).scene == scene


def test_a_count_that_drops_a_body_and_a_method_for_comparison_say_so():
    frames = CLIPS["a pan"][0]()
    too_few = gops.segment_video(frames, 2, settings=QUICK)
    assert "2 objects were found and 1 asked for" in too_few.notes[0]
    paper = QUICK.model_copy(update={"method": "paper"})
    assert (
        "for comparison"
        in gops.segment_video(frames, 2, settings=paper, tracks=too_few.trajectories).notes[0]
    )


def test_a_pan_that_is_called_still_says_so():
    result = gops.segment_video(CLIPS["a pan"][0](), settings=gops.MotionSettings(scene="still"))
    assert 'scene "moving"' in result.warning
