import numpy as np

from napari_gops.io.colours import label_hex, label_rgb, label_rgba


def test_every_motion_has_its_own_colour_and_only_the_unassigned_are_grey():
    colours = label_rgb(np.arange(64 + 1))
    assert len(np.unique(colours, axis=0)) == 64 + 1
    assert np.flatnonzero(np.ptp(label_rgb(np.arange(1000)), axis=1) == 0).tolist() == [0]


def test_the_three_forms_agree():
    assert label_hex(2) == "#e69f00"
    np.testing.assert_allclose(label_rgba([2]), [[0xE6 / 255, 0x9F / 255, 0, 1]], rtol=1e-6)
