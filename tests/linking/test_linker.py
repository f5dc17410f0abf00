"""The linker by itself, on tables of detections whose answer is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from napari_gops.detection.detector import identify
from napari_gops.detection.measuring import measure_detections
from napari_gops.linking import assignment
from napari_gops.linking.doubts import find_doubts
from napari_gops.linking.matching import cheapest_matching
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.objects.detections import FieldOfView, Traits
from napari_gops.objects.regions import Runs
from napari_gops.objects.table import from_outlines
from napari_gops.progress import Progress

pytestmark = pytest.mark.slow

EXACT = Traits(merges=False, sees_resting=True, is_exact=True)
BLOBS = Traits(merges=True, sees_resting=False, is_exact=False)
TAUGHT = Traits(merges=False, sees_resting=True, is_exact=False, is_scored=True)
N_FRAMES = 20
TIME = np.arange(N_FRAMES)[:, None]


def ball(centre, radius=6, spacing=1):
    reach = np.ceil(radius / np.broadcast_to(spacing, len(centre))).astype(int) + 1
    pixels = (
        np.indices(2 * reach[::-1] + 1).reshape(len(centre), -1).T[:, ::-1]
        - reach
        + np.rint(centre).astype(int)
    )
    return pixels[np.linalg.norm((pixels - centre) * spacing, axis=1) <= radius]


def scene_of(paths, radius=6, spacing=1):
    """Each detection's pixels by its frame and its true object. `paths` is (objects, F, axes), or NaN."""
    radii = np.broadcast_to(radius, np.shape(paths)[:2])
    return {
        (frame, name): ball(paths[name][frame], radii[name, frame], spacing)
        for name, frame in np.argwhere(np.isfinite(np.array(paths)[..., 0])).tolist()
    }


def linked(scene, traits=EXACT, n_objects=None, shades=None, spacing=None, scores=None):
    """The linker's answer, with the motion that it gives to each detection, and its doubts."""
    keys = sorted(scene, key=lambda key: (key[0], hash(key)))
    pixels = np.concatenate([scene[key] for key in keys])
    region = np.repeat(np.arange(len(keys)), [len(scene[key]) for key in keys])
    colours = None if shades is None else np.uint8([shades[name] for _, name in keys])[region, None]
    frames = np.array([frame for frame, _ in keys])
    score = None if scores is None else np.array([scores.get(key, 0.9) for key in keys])
    detections = measure_detections(Runs.of_pixels(pixels, region), frames, score, colours)
    size = tuple(pixels.max(0) + 40)
    detector = SimpleNamespace(traits=traits, field_of_view=FieldOfView(range(frames[-1] + 1), size, spacing))
    answer = identify(detections, detector, n_objects, LinkingParameters(), Progress())
    seen = ~answer.outlines.inferred
    objects = from_outlines(answer.outlines)
    return SimpleNamespace(
        **answer._asdict(),
        objects=objects,
        motion={
            keys[row]: int(m)
            for row, m in zip(answer.detection[seen], answer.outlines.motion[seen], strict=True)
        },
        doubts=find_doubts(objects, answer.outlines, answer.parents, size, (0, frames[-1])),
    )


def assert_one_to_one(answer):
    pairs = {(name, motion) for (_, name), motion in answer.motion.items()}
    assert len(pairs) == len({name for name, _ in pairs}) == len({motion for _, motion in pairs})


def lanes(count=4, gap=40, speed=3):
    return np.array([(40, 40 + gap * lane) + TIME * (speed, 0) for lane in range(count)], float)


def wandering(seed, shape=(6, 6), step=1.5, n_frames=N_FRAMES):
    homes = 40 + 24 * np.indices(shape).reshape(len(shape), -1).T[:, None]
    return homes + np.random.default_rng(seed).normal(0, step, (len(homes), n_frames, len(shape)))


@pytest.mark.parametrize("seed", range(20))
def test_a_matching_is_as_cheap_as_the_dense_solver_finds(seed):
    rng = np.random.default_rng(seed)
    costs = rng.normal(0, 3, rng.integers(1, 15, 2)).round(seed % 2) * (rng.random() < 0.9)
    source, target = np.nonzero(rng.random(costs.shape) < 0.6)
    dense = np.zeros(costs.shape)
    dense[source, target] = costs[source, target].clip(max=0)
    chosen = cheapest_matching(source, target, costs[source, target])
    assert len(set(source[chosen])) == len(set(target[chosen])) == len(chosen)
    assert costs[source, target][chosen].sum() == pytest.approx(dense[linear_sum_assignment(dense)].sum())


@pytest.mark.parametrize("traits", [EXACT, BLOBS], ids=["labels", "blobs"])
@pytest.mark.parametrize("speed", [3, 15])
def test_objects_in_lanes_keep_their_names_and_raise_no_doubt(traits, speed):
    answer = linked(scene_of(lanes(speed=speed)), traits)
    assert_one_to_one(answer)
    assert (len(answer.motion), answer.doubts, answer.parents, answer.notes) == (4 * N_FRAMES, [], {}, [])


def test_what_rests_is_dropped_only_for_a_detector_that_cannot_see_it():
    paths = lanes(3)
    paths[1] = paths[1, 0]
    assert {name for _, name in linked(scene_of(paths), EXACT).motion} == {0, 1, 2}
    assert {name for _, name in linked(scene_of(paths), BLOBS).motion} == {0, 2}


def test_a_crowd_that_drifts_by_more_than_half_its_spacing_is_followed():
    rng = np.random.default_rng(0)
    paths = wandering(0, step=0.5) + rng.uniform(-5, 5, (36, 1, 2)) + TIME * (15, 4)
    assert_one_to_one(linked(scene_of(paths)))


@pytest.mark.parametrize("drift", [0, 7])
@pytest.mark.parametrize("jitter", [0.5, 1.5, 2.5])
def test_on_a_grid_no_object_is_taken_for_its_neighbour(drift, jitter):
    assert_one_to_one(linked(scene_of(wandering(2, (7, 7), jitter) + TIME * (drift, 0))))


def test_objects_that_pass_closer_than_their_step_go_straight_on():
    paths = np.r_[lanes(4, speed=12), [(274, 47) + TIME * (-12, 0)]]
    assert_one_to_one(linked(scene_of(paths, 3)))


def test_brightness_tells_apart_two_that_change_places():
    paths = wandering(0, (2, 4), 4)
    offset = np.where(TIME < 10, 1, -1) * (0, 7)
    paths[:2] = paths[0] + offset, paths[0] - offset
    answer = linked(scene_of(paths), shades=[40, 220, 60, 90, 120, 150, 180, 250])
    assert_one_to_one(answer)


def test_blocks_of_frames_give_the_answer_of_the_whole(monkeypatch):
    scene = scene_of(wandering(1))
    whole = linked(scene)
    monkeypatch.setattr(assignment, "BLOCK", 100)
    assert_one_to_one(whole)
    assert linked(scene).motion == whole.motion


@pytest.mark.parametrize("n_missed", [1, 3])
def test_a_missed_object_is_bridged_and_listed(n_missed):
    paths = lanes()
    seen = paths.copy()
    seen[1, 8 : 8 + n_missed] = np.nan
    answer = linked(scene_of(seen))
    assert_one_to_one(answer)
    guessed = answer.objects.select(answer.objects.inferred)
    np.testing.assert_allclose(guessed.position, paths[1, 8 : 8 + n_missed], atol=0.1)
    assert [doubt[:3] for doubt in answer.doubts] == [(8, "missed", (answer.motion[0, 1],))]


@pytest.mark.parametrize("frames", [[8], [8, 9, 10], [18], [0], [0, 1, 2], range(3, 20)])
def test_two_in_one_label_keep_their_names_and_places_and_the_label_stays_whole(frames):
    paths = np.r_[lanes(2, gap=13), np.add(lanes(3), (0, 60))]
    scene = scene_of(paths)
    for frame in frames:
        scene[frame, 0] = np.r_[scene[frame, 0], scene.pop((frame, 1))]
    answer = linked(scene)
    apart = sorted(set(range(N_FRAMES)) - set(frames))
    (pair,) = {(answer.motion[frame, 0], answer.motion[frame, 1]) for frame in apart}
    assert (answer.parents, answer.objects.motion.max()) == ({}, 6)
    assert len(answer.motion) == np.count_nonzero(~answer.outlines.inferred) == len(scene)
    for name, motion in enumerate(pair):
        np.testing.assert_allclose(
            answer.objects.position[answer.objects.rows_of(motion)], paths[name], atol=1
        )
    assert [(doubt.frame, doubt.kind, set(doubt.motions)) for doubt in answer.doubts] == [
        (frames[0], "fused", set(pair))
    ]


@pytest.mark.parametrize("frames", [[8], [8, 9], [0]])
@pytest.mark.parametrize("speed", [0, 3, 12])
def test_the_pieces_of_one_object_get_its_name_and_are_no_daughters(frames, speed):
    paths = lanes(speed=speed)
    scene = scene_of(paths)
    for frame in frames:
        is_left = scene[frame, 2][:, 0] < paths[2, frame, 0]
        scene[frame, -1], scene[frame, 2] = scene[frame, 2][is_left], scene[frame, 2][~is_left]
    answer = linked(scene)
    motion = answer.motion[19, 2]
    assert {given for (_, name), given in answer.motion.items() if name in (2, -1)} == {motion}
    np.testing.assert_allclose(answer.objects.position[answer.objects.rows_of(motion)], paths[2], atol=0.1)
    assert (answer.parents, [doubt[:3] for doubt in answer.doubts]) == ({}, [(frames[0], "split", (motion,))])


def dividing(paths, frame, way):
    """Object 0 gives way to two more, which part along `way`."""
    way = np.where(frame > TIME, np.nan, way * (1 + 0.1 * (TIME - frame)))
    paths = np.r_[paths, [paths[0] + way, paths[0] - way]]
    paths[0, frame:] = np.nan
    return paths


@pytest.mark.parametrize(
    ("traits", "radii"),
    [(EXACT, (8, 8, 8, 8, 5.7, 5.7)), (EXACT, (9, 6, 7, 8, 6.5, 6)), (BLOBS, (8, 8, 8, 8, 5.7, 5.7))],
)
def test_daughters_know_their_mother(traits, radii):
    answer = linked(scene_of(dividing(lanes(gap=50), 10, np.array([0, 7])), np.array(radii)[:, None]), traits)
    assert_one_to_one(answer)
    assert answer.parents == {
        answer.motion[10, 4]: answer.motion[0, 0],
        answer.motion[10, 5]: answer.motion[0, 0],
    }


@pytest.mark.parametrize("missed", [(9, 0), (10, 4), (10, 5)], ids=["mother", "one daughter", "the other"])
def test_a_division_is_found_across_a_missed_label_and_is_in_doubt(missed):
    scene = scene_of(dividing(lanes(gap=50), 10, np.array([0, 7])), np.array([9, 6, 7, 8, 6.5, 6])[:, None])
    del scene[missed]
    answer = linked(scene)
    assert_one_to_one(answer)
    assert answer.parents == {answer.motion[19, child]: answer.motion[0, 0] for child in (4, 5)}
    assert "division" in {doubt.kind for doubt in answer.doubts}


def test_a_jump_of_the_stage_is_no_objects_doubt():
    paths = wandering(0, step=0.5) + np.random.default_rng(0).uniform(-5, 5, (36, 1, 2))
    answer = linked(scene_of(paths + (TIME > 9) * (17, 9)))
    assert_one_to_one(answer)
    assert answer.doubts == []


def test_in_a_short_binary_mask_a_round_mother_divides_and_a_pair_only_parts():
    scene = scene_of(dividing(lanes(gap=50), 6, np.array([0, 7])), np.array([8, 6, 6, 6, 5.7, 5.7])[:, None])
    assert len(linked(scene, EXACT._replace(merges=True)).parents) == 2
    scene = scene_of(dividing(lanes(gap=50), 0, np.array([0, 4.5])))
    for frame in range(5):
        scene[frame, 4] = np.unique(np.r_[scene[frame, 4], scene.pop((frame, 5))][:, ::-1], axis=0)[:, ::-1]
    answer = linked(scene, EXACT._replace(merges=True))
    assert (answer.parents, answer.objects.motion.max()) == ({}, 6)
    assert len({answer.motion[frame, 4] for frame in range(5)}) == 1


def test_a_newcomer_beside_a_cell_that_goes_on_unchanged_is_no_daughter():
    paths = np.r_[lanes(), [np.where(TIME < 10, np.nan, lanes()[0] + (0, 18))]]
    answer = linked(scene_of(paths, 8))
    assert_one_to_one(answer)
    assert (answer.parents, [doubt.kind for doubt in answer.doubts]) == ({}, ["appears"])


def test_a_division_in_the_last_frame_is_in_doubt_and_a_count_rules_it_out():
    scene = scene_of(dividing(lanes(gap=50), 19, np.array([0, 7])), np.array([8, 8, 8, 8, 5.7, 5.7])[:, None])
    answer = linked(scene)
    assert [doubt[:2] for doubt in answer.doubts] == [(19, "division")]
    assert answer.doubts[0].motions == (answer.motion[0, 0], *sorted(answer.parents))
    assert linked(scene, n_objects=4).parents == {}


def test_in_3d_distances_are_true_ones():
    """Each steps 7 pixels along x, to where its neighbour two planes on had been: 16 pixels away in truth."""
    paths = np.array(
        [(30 + 7 * (TIME + name) % 14 * (1, 0, 0)) + (0, 0, 2 * name) for name in range(4)], float
    )
    answer = linked(scene_of(paths, 5, (1, 1, 8)), spacing=(0.2, 0.2, 1.6))
    assert_one_to_one(answer)
    np.testing.assert_allclose(
        answer.objects.position[answer.objects.rows_of(answer.motion[0, 3])], paths[3], atol=0.01
    )
    assert set(answer.objects.area) == {len(ball(paths[0, 0], 5, (1, 1, 8)))}


def test_in_3d_faults_are_bridged_and_cells_divide():
    paths = dividing(wandering(0, (2, 2, 2), 0.4), 12, np.array([0, 0, 5]))
    scene = scene_of(paths, np.r_[[7] * 8, 5.5, 5.5][:, None])
    del scene[5, 3]
    scene[7, 4] = np.r_[scene[7, 4], scene.pop((7, 5))]
    answer = linked(scene)
    assert {doubt[:2] for doubt in answer.doubts} >= {(5, "missed"), (7, "fused")}
    del answer.motion[7, 4]
    assert_one_to_one(answer)
    assert set(answer.parents.items()) == {
        (answer.motion[12, child], answer.motion[0, 0]) for child in (8, 9)
    }


def test_debris_is_no_object_unless_it_is_the_users():
    scene = scene_of(lanes()) | {(frame, 9): ball(np.array([150.0, 20 + frame]), 1) for frame in (4, 5)}
    assert (4, 9) not in linked(scene, BLOBS).motion
    assert (4, 9) in linked(scene, EXACT).motion


@pytest.mark.parametrize("seed", range(30))
def test_whatever_the_labels_each_is_kept_and_the_lineage_is_sound(seed):
    rng = np.random.default_rng(seed)
    paths = 30 + rng.uniform(0, 50, (rng.integers(1, 9), 1, 2)) + rng.uniform(-3, 3, (1, 8, 2)).cumsum(1)
    paths += rng.uniform(-1, 1, paths.shape) * rng.choice([0, 2, 5])
    paths[1:][rng.random(paths[1:].shape[:2]) < rng.random()] = np.nan
    scene = scene_of(paths, rng.uniform(1, 8, paths.shape[:2]))
    answer = linked(scene, EXACT._replace(merges=seed % 2 == 0))
    assert set(answer.motion) == set(scene) and min(answer.motion.values()) == 2
    for child, parent in answer.parents.items():
        frames = [answer.objects.frame[answer.objects.rows_of(motion)] for motion in (parent, child)]
        assert frames[0][-1] < frames[1][0]


def test_a_taught_score_counts_over_a_whole_track():
    faint = {(frame, 3): 0.3 for frame in range(N_FRAMES)} | {(frame, 0): 0.25 for frame in (8, 9, 10)}
    answer = linked(scene_of(lanes()), TAUGHT, scores=faint)
    assert sorted(answer.motion) == [(frame, name) for frame in range(N_FRAMES) for name in range(3)]
    assert_one_to_one(answer)


def test_an_object_that_comes_out_from_behind_another_is_no_daughter():
    paths = np.array([(40, 60) + TIME * (4, 0), (120, 61) - TIME * (4, 0), (40, 120) + TIME * (3, 0)], float)
    paths[1, 9:12] = np.nan
    answer = linked(scene_of(paths), TAUGHT)
    assert answer.parents == {}
    assert_one_to_one(answer)


def test_taught_rods_that_lie_upright_still_divide():
    scene = {}
    for frame, lane in np.ndindex(N_FRAMES, 4):
        since = frame - 6 - 2 * lane
        parts = [(0, 0, 20)] if since < 0 else [(4, -11 - since, 10), (8, 11 + since, 10)]
        for name, shift, half in parts:
            y, x = np.mgrid[-half:half, -3:4].reshape(2, -1)
            scene[frame, lane + name] = np.c_[x + 40 + 30 * lane + frame, y + 80 + shift]
    answer = linked(scene, TAUGHT)
    assert len(answer.parents) == 8
    assert_one_to_one(answer)
