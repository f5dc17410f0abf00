import dots
import numpy as np
import pytest
from scipy import ndimage

import napari_gops as gops
from napari_gops.detection.spots.hills import Hills
from napari_gops.detection.spots.model import SpotParameters, fit_spots
from napari_gops.detection.spots.response import pixel_noise, response_noise, response_to

pytestmark = pytest.mark.slow

SPOTS = gops.MotionSettings(find_by="spots")


def fitted(frames):
    (model,) = fit_spots(list(frames), list(np.ones_like(frames)), SpotParameters())
    return model


@pytest.mark.parametrize("seed", range(3))
def test_hills_run_from_every_summit_apart_to_every_island_whole(seed):
    relief = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(40, 50)), 1.5).astype(
        np.float32
    )
    islands, n_islands = ndimage.label(relief > 0)
    cross = ndimage.generate_binary_structure(2, 1)
    is_summit = (relief == ndimage.maximum_filter(relief, footprint=cross)) & (relief > 0)

    assert sorted(Hills.of(relief, 0, 1).summit) == np.flatnonzero(is_summit).tolist()
    whole = Hills.of(relief, 0, 0)
    assert (
        len(np.unique(np.c_[whole.hill, islands.ravel()[whole.pixels]], axis=0))
        == len(whole.summit)
        == n_islands
    )


def test_two_summits_are_one_hill_if_the_pass_is_high():
    relief = np.array([[1, 10, 5, 8, 1]], np.float32)
    assert Hills.of(relief, 0, 0.6).height.tolist() == [10]
    assert Hills.of(relief, 0, 0.65).height.tolist() == [10, 8]


def test_the_noise_of_the_response_is_as_predicted():
    noise = np.random.default_rng(0).normal(100, 7, (300, 300))
    assert pixel_noise(noise) == pytest.approx(7, rel=0.05)
    assert response_to(noise, 3).std() == pytest.approx(response_noise(7, 3), rel=0.1)


@pytest.mark.parametrize(("radius", "sign"), [(2.5, 1), (5, -1), (11, 1)])
def test_the_size_and_the_sign_come_from_the_pictures(radius, sign):
    model = fitted(dots.draw([dots.lattice(5 * radius)], radius, 90 * sign, ground=120))
    assert model.sign == sign
    assert model.sigma * dots.SIZE[0] / model.size[0] == pytest.approx((radius + 0.5) / np.sqrt(2), rel=0.2)


def test_noise_alone_has_no_spots_that_last():
    frames = np.random.default_rng(0).normal(100, 5, (8, 120, 160)).astype(np.uint8)
    result = gops.segment_video(frames)
    assert result.motions == [1]
    assert "Nothing was seen to move" in result.warning


def test_a_blank_clip_cannot_be_searched_for_spots():
    with pytest.raises(ValueError, match="No spot rises above the noise"):
        gops.segment_video(np.full((4, 60, 60), 255, np.uint8), settings=SPOTS)


def test_discs_that_touch_are_parted_and_have_their_areas():
    paths = dots.wander(dots.lattice(14, jitter=0.03), 6, 0.15)
    result = gops.segment_video(dots.draw(paths, 6), settings=SPOTS)
    assert (result.found_by, result.n_motions - 1) == ("spots", paths.shape[1])
    assert dots.followed(result, paths, 2) == 1
    assert result.summary()["mean_area"].median() == pytest.approx(np.pi * 6.5**2, rel=0.2)


def test_dim_nuclei_are_kept_beside_bright_ones_and_specks_are_not():
    places = dots.lattice(32)
    specks = places[:8] + 16
    paths = dots.wander(np.r_[places, specks], 8, 0.5)
    radius = np.r_[np.full(len(places), 8), np.full(8, 1)]
    contrast = np.r_[np.geomspace(40, 200, len(places)), np.full(8, 40)]
    result = gops.segment_video(dots.draw(paths, radius, contrast, ground=20), settings=SPOTS)
    assert result.n_motions - 1 == len(places)
    assert dots.followed(result, paths[:, : len(places)], 2) == 1


@pytest.mark.parametrize(("radius", "contrast"), [((3, 9), (150, 150)), ((5, 5), (200, 40))])
def test_a_second_kind_that_is_smaller_or_dimmer_is_kept(radius, contrast):
    paths = dots.wander(dots.lattice(32), 8, 0.3)
    kind = np.arange(paths.shape[1]) % 2
    result = gops.segment_video(
        dots.draw(paths, np.take(radius, kind), np.take(contrast, kind)), settings=SPOTS
    )
    assert dots.followed(result, paths, 2) == 1


@pytest.mark.parametrize("bandwidth", [0.15, 0.25, 0.4])
def test_dim_spots_are_not_taken_for_clutter_when_the_noise_is_far_below_them(bandwidth):
    places = dots.lattice(32)
    frames = dots.draw([places], 7, np.where(np.arange(len(places)) % 3, 25, 230), ground=10, noise=0.5)
    parameters = SpotParameters(bandwidth=bandwidth)
    (model,) = fit_spots(list(frames), list(np.ones_like(frames)), parameters)
    assert model.threshold < 0.2 * 25


def test_blue_nuclei_count_as_much_as_green_ones():
    paths = dots.wander(dots.lattice(32), 6, 0.3)
    channels = [
        dots.draw(paths[:, own], 5, 200, 10) for own in (slice(0), slice(0, None, 2), slice(1, None, 2))
    ]
    assert dots.followed(gops.segment_video(np.stack(channels, -1), settings=SPOTS), paths, 2) == 1


def test_spots_that_cross_and_part_do_not_divide():
    rng = np.random.default_rng(0)
    room = np.subtract(dots.SIZE, 10)
    paths = rng.uniform(0, room, (150, 2)) + np.arange(30)[:, None, None] * rng.normal(0, 1.5, (150, 2))
    paths = 5 + np.abs((paths + room) % (2 * room) - room)
    assert gops.segment_video(dots.draw(paths, 2.5), settings=SPOTS).parents == {}


def test_spots_are_placed_to_a_fraction_of_a_pixel():
    paths = dots.wander(dots.lattice(30), 12, 0.7)
    assert dots.followed(gops.segment_video(dots.draw(paths, 2.5), settings=SPOTS), paths, 0.3) > 0.95


def test_spots_keep_to_the_region_and_the_frames_and_open_again(tmp_path):
    paths = dots.wander(dots.lattice(40), 12, 0.5)
    region = np.zeros(dots.SIZE[::-1], bool)
    region[:, :100] = True
    settings = SPOTS.model_copy(update={"tracker": gops.TrackerSettings(first_frame=3, last_frame=9)})
    result = gops.segment_video(dots.draw(paths, 5), settings=settings, region=region)
    result.save(tmp_path / "spots.gops")
    opened = gops.load(tmp_path / "spots.gops")

    table = opened.to_dataframe()
    assert opened.found_by == "spots"
    assert table["motion"].nunique() == np.sum(paths[0, :, 0] < 100)
    assert sorted(set(table["frame"])) == list(range(3, 10))
    assert np.array_equal(opened.masks[5], result.masks[5])
