import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as agreement

import napari_gops as gops
from napari_gops.faces.synthetic import render_heads
from napari_gops.shapes.synthetic import render_outlines
from napari_gops.subspace import neighbours


@pytest.fixture(scope="module", params=["faces", "shapes"])
def result(request):
    """Three clusters, all of them right."""
    images, truth = render_heads(3, 16, height=48) if request.param == "faces" else render_outlines((9, 8, 7))
    result = getattr(gops, f"cluster_{request.param}")(images)
    assert agreement(truth, result.labels) == 1
    return result


def test_a_move_changes_a_copy_and_only_those_images(result):
    before, image = result.labels.copy(), result.members(1)[-1]
    moved = result.assign([image], 2)
    assert (
        np.flatnonzero(moved.labels != before).tolist() == np.flatnonzero(moved.corrected).tolist() == [image]
    )
    assert moved.confidence[image] == 1
    np.testing.assert_array_equal(result.labels, before)
    np.testing.assert_array_equal(result.assign(result.names[image], 2).labels, moved.labels)
    with pytest.raises(ValueError, match="read-only"):
        moved.labels[0] = 3


def test_split_undoes_a_merge_and_claims_no_correction(result):
    merged = result.rename(2, "Bo").merge(2, into=1)
    assert (merged.clusters, merged.name(1)) == ([1, 3], "Bo")
    split = merged.split(1)
    assert agreement(result.labels, split.labels) == 1
    assert not split.corrected.any()


def test_one_image_moved_to_a_new_cluster_takes_its_kind_along(result):
    refined = result.merge(2, into=1).assign(result.members(2)[:1]).refine()
    assert agreement(result.labels, refined.labels) == 1
    np.testing.assert_array_equal(refined.refine().labels, refined.labels)


def test_one_image_moved_among_strangers_takes_nothing_along(result):
    moved = result.assign(result.members(1)[:1], 2)
    np.testing.assert_array_equal(moved.refine().labels, moved.labels)


def test_an_outlier_takes_nothing_to_a_new_cluster():
    rows = np.r_[np.random.default_rng(0).normal(size=(40, 3)), [[9, 9, 9]]]
    assert gops.cluster_features(rows, 1).assign([40]).refine().members(2).tolist() == [40]


def test_images_beyond_the_anchors_are_split_and_follow_too(monkeypatch):
    monkeypatch.setattr(neighbours, "MAX_ANCHORS", 40)
    truth = np.arange(200) % 2
    result = gops.cluster_features(np.random.default_rng(0).normal(size=(200, 3)) + 9 * truth[:, None], 1)
    assert agreement(truth, result.split(1).labels) == 1
    assert agreement(truth, result.assign([0]).refine().labels) == 1


def test_regrouping_reads_no_image_and_keeps_numbers_names_and_corrections(result, monkeypatch):
    monkeypatch.setattr(result.stills, "read", None)
    image = result.members(1)[0]
    corrected = result.rename(3, "Cy").assign([image], 3)
    again = corrected.regroup()
    np.testing.assert_array_equal(again.labels, corrected.labels)
    more = corrected.regroup(4)
    assert (more.n_clusters, more.name(more.labels[image])) == (4, "Cy")
    assert corrected.regroup(1).n_clusters == 1


def test_a_higher_sensitivity_finds_more_clusters():
    rng = np.random.default_rng(0)
    blurred = gops.cluster_features(rng.normal(size=(180, 2)) + np.repeat([0, 2.5, 5.5], 60)[:, None])
    for result in (blurred, gops.cluster_shapes(render_outlines((8,) * 4)[0])):
        counts = [result.regroup(sensitivity=value).n_clusters for value in (0, 0.25, 0.5, 0.75, 1)]
        assert counts == sorted(counts)
        assert counts[0] < counts[-1]
        assert counts[2] == result.n_clusters


def test_images_can_be_taken_out_and_put_back(result):
    emptied = result.assign(result.labels > 0, 0)
    assert (emptied.n_clusters, set(emptied.unassigned.values())) == (0, {"removed by the user"})
    assert emptied.refine().assign([0]).clusters == [1]
    assert result.names[0] not in emptied.assign([0]).unassigned


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda result: result.assign([999], 1), "no image 999"),
        (lambda result: result.assign([0.5], 1), "by index"),
        (lambda result: result.assign([0], 7), "no cluster 7"),
        (lambda result: result.merge(1, 1), "itself"),
        (lambda result: result.assign([0]).split(4), "do not differ"),
        (lambda result: result.rename(1, "A").rename(2, " A "), "Another cluster"),
        (lambda result: result.regroup(99), "99 clusters"),
        (lambda result: result.regroup(sensitivity=2), "less than or equal"),
    ],
)
def test_a_bad_edit_names_its_cause(result, edit, message):
    with pytest.raises(ValueError, match=message):
        edit(result)
