"""Freezing, on a drawn mouse whose bouts are known."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from animals import filmed, grooming_mouse
from clips import write_video
from faultless import outlined

import napari_gops as gops
from napari_gops.objects.outlines import Outlines

pytestmark = pytest.mark.slow

ACTS = [("walk", 1), ("freeze", 1.6), ("nod", 1.2), ("freeze", 0.6), ("walk", 0.6), ("paws", 1.2)]
ACTS += [("freeze", 1.2), ("walk", 0.4), ("creep", 1.2)]
BOUTS = np.array([(1, 2.6), (6.2, 7.4)])


def timed(darkness, video, rate=25, **fields):
    return outlined([darkness > 0.3], video, **fields).calibrated(frame_interval=1 / rate)


def assert_bouts(result, truth=BOUTS, within=0.13, **changes):
    assert result.freezing(**changes)[["start", "end"]].to_numpy() == pytest.approx(truth, abs=within)


@pytest.fixture(scope="module")
def darkness():
    return grooming_mouse(ACTS)[0]


@pytest.fixture(scope="module")
def result(darkness):
    return timed(darkness, filmed(darkness))


def test_breathing_is_freezing_and_grooming_creeping_and_a_pause_are_not(result):
    assert_bouts(result)
    assert_bouts(result, np.insert(BOUTS, 1, (3.8, 4.4), axis=0), min_freezing=0.5)
    assert result.freezing(min_freezing=2).empty
    assert_bouts(result, np.array([(0, 9)]), freezing_threshold=1)


@pytest.mark.parametrize(
    "camera",
    [{"noise": 0}, {"noise": 7}, {"flicker": 0.04}, {"ground": 30, "contrast": 170}, {"contrast": -60}],
    ids=str,
)
def test_the_camera_makes_no_difference(darkness, camera):
    assert_bouts(timed(darkness, filmed(darkness, **camera)))


def test_nor_do_the_frame_rate_and_repeated_frames(darkness):
    fast = grooming_mouse(ACTS[:4], rate=60)[0]
    assert_bouts(timed(fast, filmed(fast), 60), BOUTS[:1])
    twice = np.arange(len(darkness)) // 2 * 2
    assert_bouts(timed(darkness[twice], filmed(darkness, noise=5)[twice]), within=0.17)


def test_a_compressed_video_is_segmented_and_measured(darkness, tmp_path):
    frames = np.repeat(filmed(darkness, noise=4)[..., None], 3, axis=3)
    path = write_video(tmp_path / "a.mp4", frames, options={"crf": "26", "g": "12"})
    assert_bouts(gops.segment_video(path), within=0.17)


def test_a_neighbour_that_passes_is_no_movement(darkness):
    frozen = np.repeat(darkness[30:31], 40, axis=0)
    passing = np.zeros_like(frozen)
    left = np.nonzero(frozen[0])[1].min()
    for frame, picture in enumerate(passing):
        picture[2 * frame : 2 * frame + 30, left - 15 : left + 1] = 1
    result = outlined([frozen > 0.3, passing > 0.3], filmed(np.maximum(frozen, passing)))
    assert result.summary(measures=["freezing"])["freezing_time"].tolist() == [40, 0]


def test_the_tables_agree_and_bins_add_up(result):
    result = result.with_analysis(measures=["freezing"])
    bouts, table, bins = result.freezing(), result.to_dataframe(), result.summary(2)
    (whole,) = result.summary().itertuples()
    frames = np.concatenate([np.arange(each.first_frame, each.last_frame + 1) for each in bouts.itertuples()])
    assert table["frame"][table["freezing"]].tolist() == frames.tolist()
    assert whole.freezing_bouts == bins["freezing_bouts"].sum() == 2
    assert [whole.freezing_time, bins["freezing_time"].sum()] == pytest.approx([bouts["duration"].sum()] * 2)
    assert whole.freezing_latency == bins["freezing_latency"].min() == bouts["start"][0]


def test_time_hidden_is_not_freezing(darkness, result):
    hidden = timed(darkness, result.frames, hidden=range(20, 70))
    assert_bouts(hidden, BOUTS[1:])
    assert hidden.to_dataframe(measures=["freezing"]).query("inferred")["pixel_change"].isna().all()


def test_the_clip_is_read_once_and_is_not_kept_alive(darkness, monkeypatch):
    result = timed(darkness[:60], filmed(darkness[:60]))
    result.freezing()
    monkeypatch.setattr(type(result.frames), "stream_grey", None)
    changed = result.with_analysis(zones={"a": [(0, 0), (9, 0), (9, 9)]}, min_freezing=0.5).flip_heading(2)
    assert len(changed.freezing()) == 1
    clip = weakref.ref(result.frames)
    del result, changed
    gc.collect()
    assert clip() is None


def test_it_says_what_is_missing(result):
    with pytest.raises(ValueError, match="needs the video"):
        replace(result, frames=None).freezing()
    with pytest.raises(ValueError, match="needs outlines"):
        replace(result, outlines=Outlines.of()).freezing()
