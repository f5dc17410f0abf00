"""The shape measures, against scikit-image and against geometry."""

import numpy as np
import pandas as pd
import pytest
from faultless import outlined
from scipy.ndimage import gaussian_filter
from skimage.draw import ellipse, ellipsoid
from skimage.measure import perimeter, regionprops, regionprops_table
from skimage.morphology import disk

import napari_gops as gops

SHAPE = {"measures": ["shape"]}
NAMES = ["axis_major_length", "axis_minor_length", "eccentricity", "solidity"]


@pytest.fixture(scope="module")
def blobs():
    """With bays, holes and separate pieces; and a line and a single pixel."""
    masks = gaussian_filter(np.random.default_rng(0).normal(size=(20, 40, 50)), (0, 4, 4)) > 0.03
    masks[:2] = False
    masks[0, 5, 3:20] = masks[1, 7, 7] = True
    return masks


def from_skimage(masks, names, spacing=None):
    return pd.concat(
        pd.DataFrame(regionprops_table(1 * mask, None, names, spacing=spacing)) for mask in masks
    )


@pytest.mark.parametrize("spacing", [(1.0, 1.0), (0.3, 0.3), (0.5, 0.2)])
def test_it_agrees_with_regionprops(blobs, spacing):
    table = outlined([blobs], spacing=spacing).to_dataframe(**SHAPE)
    names = NAMES + ["perimeter"] * (spacing[0] == spacing[1])
    truth = from_skimage(blobs, [*names, "orientation"], spacing[::-1])
    assert table[names].to_numpy() == pytest.approx(truth[names].to_numpy(), abs=1e-6)
    gaps = table["orientation"] - (90 - np.degrees(truth["orientation"].to_numpy()))
    assert np.sin(np.radians(gaps[2:])).abs().max() < 1e-6


def test_a_disc_is_round_in_pixels_of_any_shape_and_blank_where_hidden():
    masks = np.zeros((3, 140, 80), bool)
    masks[:, *ellipse(70, 40, 60, 30)] = True
    table = outlined([masks], hidden=[1], spacing=(2.0, 1.0)).to_dataframe(**SHAPE)
    assert table["perimeter"][0] == pytest.approx(perimeter(disk(60)), rel=0.03)
    assert table["circularity"][0] == pytest.approx(4 * np.pi * table["area"][0] / table["perimeter"][0] ** 2)
    assert table["eccentricity"][0] < 0.1 and table.loc[1, NAMES].isna().all()


def test_the_mean_of_axes_on_both_sides_of_upright_is_upright():
    masks = np.zeros((2, 60, 60), bool)
    for mask, tilt in zip(masks, (0.1, -0.1), strict=True):
        mask[ellipse(30, 30, 25, 8, rotation=tilt)] = True
    summary = outlined([masks]).summary(**SHAPE)
    assert abs(summary["mean_orientation"][0]) == pytest.approx(90)
    assert summary["mean_axis_major_length"][0] == pytest.approx(50, abs=1)


def test_a_volume_has_its_axes():
    volume = ellipsoid(4, 6, 10).astype(np.uint8)
    table = gops.track_labels(np.array([volume] * 3)).to_dataframe(**SHAPE)
    (truth,) = regionprops(volume)
    assert table.loc[0, NAMES[:2]].tolist() == pytest.approx([truth[name] for name in NAMES[:2]])
