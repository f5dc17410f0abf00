"""The region as part of the set-up, and set-ups that do not fit."""

import numpy as np
import pytest
from arenas import SIZE, render, walk

import napari_gops as gops
from napari_gops.io.saved.settings_file import read_settings, write_settings
from napari_gops.motion.region import Region

UPPER_HALF = np.indices(SIZE[::-1])[0] < 80


def two_walkers(speed):
    paths = [walk((0, 20, y), (30, 20 + 30 * speed, y)) for y in (40, 120)]
    return (200 - 150 * render(paths)).astype(np.uint8)


def test_the_region_goes_with_the_settings_to_another_clip(tmp_path):
    write_settings(tmp_path / "s.json", gops.segment_video(two_walkers(3), region=UPPER_HALF).settings)
    other = gops.segment_video(
        two_walkers(4), settings=read_settings(tmp_path / "s.json", gops.MotionSettings)
    )
    assert other.summary()["distance"].tolist() == pytest.approx([120], rel=0.02)
    assert other.to_dataframe()["y"].to_numpy() == pytest.approx(40, abs=1)
    np.testing.assert_array_equal(other.region, UPPER_HALF, strict=True)


def test_a_region_that_changes_is_kept_pixel_for_pixel():
    mask = np.random.default_rng(0).random((4, 9, 13)).repeat(3, axis=0) < 0.5
    region = Region.model_validate_json(Region.of(mask).model_dump_json())
    assert sorted(region.planes) == [0, 3, 6, 9]
    np.testing.assert_array_equal(region.mask(14), np.r_[mask, mask[-2:]], strict=True)


@pytest.mark.parametrize(
    ("misfit", "message"),
    [
        ({"region": Region.of(np.ones((100, 100)))}, "drawn on a picture of 100 × 100"),
        ({"region": Region.of(UPPER_HALF * 0)}, "whole picture"),
        ({"analysis": {"zones": {"arm": [(500, 0), (540, 0), (540, 60)]}}}, "“arm” lies outside"),
        ({"analysis": {"zones": {"corner": [(190, -50), (260, -50), (260, 20)]}}}, "“corner” lies outside"),
        ({"analysis": {"lines": {"gate": [(0, 170), (90, 170)]}}}, "“gate” lies outside"),
        (
            {"analysis": {"unit": "m", "ground": [[(300, 0), (400, 0), (400, 90), (300, 90)]] * 2}},
            "ground's points lie outside",
        ),
        ({"tracker": {"first_frame": 50}}, "ends at frame 30"),
    ],
)
def test_a_misfit_is_refused_before_any_work(misfit, message):
    stages = []
    progress = gops.Progress(lambda stage, *_: stages.append(stage))
    with pytest.raises(ValueError, match=message):
        gops.segment_video(two_walkers(3), settings=gops.MotionSettings(**misfit), progress=progress)
    assert not stages


def test_zones_from_a_picture_of_another_size_are_refused():
    result = gops.segment_video(two_walkers(3)).with_analysis(zones={"start": [(0, 0), (50, 0), (50, 50)]})
    with pytest.raises(ValueError, match="drawn on a picture of 200 × 160"):
        gops.segment_video(two_walkers(3)[:, ::2, ::2], settings=result.settings)
    assert result.with_analysis(zones={}).settings == gops.MotionSettings()
