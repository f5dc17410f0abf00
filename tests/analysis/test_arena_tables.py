"""Arenas, repeated zones, mazes and trials in the tables."""

import numpy as np
import pytest
from arenas import in_arenas, known_result, walk

import napari_gops as gops
from napari_gops.analysis.measures import GROUPS

WELLS = gops.arena_grid((0, 0, 200, 200), 2, 2, is_round=True)
CENTRE = [(40, 40), (60, 40), (60, 60), (40, 60)]
ARMS = {
    name: [(x, 0), (x + 40, 0), (x + 40, 40), (x, 40)] for name, x in zip("ABC", (0, 60, 120), strict=True)
}


@pytest.fixture
def plate():
    """Three wells' animals cross the middle at 2, 1 and 0 pixels a frame. B1 is empty."""
    paths = [
        walk((0, 11, 50), (39, 89, 50)),
        walk((0, 130.5, 50), (39, 169.5, 50)),
        walk((0, 120, 150), (39, 120, 150)),
    ]
    return in_arenas(known_result(paths), WELLS)


def test_a_lone_animal_takes_its_arenas_name_and_an_empty_arena_has_a_blank_row(plate):
    summary = plate.rename(3, "Pip").summary()
    assert summary["arena"].tolist() == ["A1", "A2", "B1", "B2"]
    assert summary["name"].tolist() == ["A1", "Pip", "B1", "B2"]
    assert summary["distance"].tolist() == pytest.approx([78, 39, np.nan, 0], nan_ok=True)
    assert summary["motion"].isna().tolist() == [False, False, True, False]
    assert set(plate.to_dataframe()["arena"]) == {"A1", "A2", "B2"}


def test_an_animal_keeps_its_arena_after_a_knock_of_a_whole_well():
    cameras = np.tile(np.eye(2, 3, dtype=np.float32), (40, 1, 1))
    cameras[10:, 0, 2] = 100
    path = walk((0, 50, 50), (9, 50, 50), (10, 150, 50), (39, 150, 50))
    assert in_arenas(known_result([path], cameras=cameras, size=(200, 200)), WELLS).arena_of == {2: "A1"}


def test_a_zone_or_line_that_is_drawn_in_one_arena_holds_in_each(plate):
    places = {"zones": {"centre": CENTRE}, "lines": {"beam": [(50, 90), (50, 10)]}}
    summary = plate.summary(**places, repeated=["centre", "beam"]).dropna(subset="motion")
    assert summary["time_in_centre"].tolist() == [10, 20, 0]
    assert summary["forward_beam"].tolist() == [1, 1, 0]
    assert plate.summary(**places).dropna(subset="motion")["time_in_centre"].tolist() == [10, 0, 0]


def test_an_arenas_size_gives_the_scale_and_replaces_another(plate):
    measured = plate.calibrated(3, "um").calibrated(arena_size=16, unit="mm")
    assert measured.summary()["distance"][0] == pytest.approx(78 * 0.16, rel=1e-3)
    assert measured.calibrated(2, "mm").summary()["distance"][0] == pytest.approx(156)
    with pytest.raises(ValueError, match="no arenas"):
        in_arenas(plate, {}).calibrated(arena_size=16, unit="mm")


def test_a_role_needs_its_zone_and_goes_with_it(plate):
    with pytest.raises(ValueError, match="“middle”, which has not been drawn"):
        plate.with_analysis(zones={"centre": CENTRE}, repeated=["middle"])
    repeated = plate.with_analysis(zones={"centre": CENTRE}, repeated=["centre"])
    assert repeated.visits({"other": CENTRE})["arena"].tolist() == ["A1"]


def test_each_arenas_trial_gives_its_columns_and_its_period(plate):
    trials = [
        {"columns": {"group": "wild", "distance": "far"}, "length": 10},
        {"arena": "A2", "start": 20, "columns": {"group": "-/-"}},
    ]
    result = plate.with_analysis(trials=trials, zones={"centre": CENTRE}, repeated=["centre"])
    summary = result.summary()
    assert summary["group"].tolist() == ["wild", "-/-", "wild", "wild"]
    assert set(summary["trial_distance"]) == {"far"}
    assert summary["distance"][:2].tolist() == pytest.approx([18, 9])
    assert summary["latency_centre"][1] == 0
    bins = result.summary(5).query("arena == 'A2'")
    assert (bins["bin_start"].tolist(), bins["since_start"].tolist()) == ([20, 25], [0, 5])


def test_a_mazes_alternations_follow_from_the_order_of_its_arms():
    order = "ABCABBACA"  # of its seven triplets, ABC, BCA, CAB and BAC alternate
    stops = []
    for visit, arm in enumerate(order):
        x = ARMS[arm][0][0] + 20
        stops += [(30 * visit, x, 100), (30 * visit + 10, x, 20), (30 * visit + 20, x, 100)]
    hub = [(0, 60), (160, 60), (160, 120), (0, 120)]
    result = known_result([walk(*stops)] * 2).with_analysis(zones=ARMS)
    transitions = result.transitions().query("motion == 2")
    assert "".join(transitions["from_zone"]) == order[:-1]
    assert "".join(transitions["to_zone"]) == order[1:]
    counts = result.summary(measures=["transitions"]).iloc[1]
    assert (counts["transitions_A_to_B"], counts["transitions_C_to_A"], counts["transitions_C_to_B"]) == (
        2,
        2,
        0,
    )
    maze = result.with_analysis(zones=ARMS | {"hub": hub}, arms=list(ARMS))
    summary = maze.summary()
    assert summary[["arm_entries", "alternations"]].to_numpy().tolist() == [[9, 4]] * 2
    assert summary["alternation_rate"].tolist() == pytest.approx([4 / 7] * 2)
    assert maze.summary(100).groupby("motion")["alternations"].sum().tolist() == [4, 4]


@pytest.mark.parametrize("arenas", [{}, WELLS])
def test_every_table_and_figure_can_be_made_without_any_object(arenas):
    result = in_arenas(gops.segment_video(np.full((6, 200, 200), 90, np.uint8)), arenas)
    result = result.with_analysis(measures=list(GROUPS), zones=ARMS, arms=list(ARMS))
    assert len(result.summary()) == len(arenas)
    for table in "to_dataframe", "contacts", "collective", "transitions", "freezing", "msd", "pairs":
        assert getattr(result, table)().empty
    for figure in "heatmap", "rose", "msd-plot", "lineage":
        assert result.figure(figure).axes
