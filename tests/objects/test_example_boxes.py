"""What a user may give as an example."""

import numpy as np
import pytest

import napari_gops as gops


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((-1, []), "whole number"),
        ((1.5, []), "whole number"),
        ((0, (5, 5, 25, 20)), "four finite numbers for each box"),
        ((0, [(5, 5, 25)]), "four finite numbers"),
        ((0, [(5, 5, 25, np.nan)]), "four finite numbers"),
        ((0, [(5, 5, 25, 20), (1, 2)]), "four numbers"),
        ((0, [(25, 5, 5, 20)]), r"x1 beyond x0.*\(25, 5, 5, 20\)"),
        ((0, [], (0, 0, 0, 9)), "marked area"),
        ((0, [(5, 5, 25, 20)], None, []), "1 boxes and 0 masks"),
        ((0, [(5, 5, 25, 20)], None, [np.zeros((3, 3))]), "true on its object"),
    ],
)
def test_a_bad_example_is_refused_with_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        gops.Example(*arguments)


def test_labels_give_a_box_and_a_mask_for_each_patch():
    labels = np.zeros((30, 40), np.uint8)
    labels[2:6, 10:20] = labels[20:28, 3:5] = 7
    labels[6:9, 10:14] = 3
    labels[2, 10] = 0
    example = gops.Example.from_labels(4, labels)
    assert example.boxes == ((10, 2, 20, 6), (10, 6, 14, 9), (3, 20, 5, 28))
    assert [int(mask.sum()) for mask in example.masks] == [39, 12, 16]


def test_an_example_keeps_its_own_copy_and_compares_by_value():
    boxes = np.array([[1, 2, 8, 9]])
    example = gops.Example(np.int64(3), boxes)
    boxes[:] = 0
    assert {example} == {gops.Example(3, [(1, 2, 8, 9)])}
    assert example != gops.Example(3, [(1, 2, 8, 9)], masks=[np.ones((2, 2))])
