"""The mean squared displacement, as trackpy computes it from the same places."""

import numpy as np
import pytest
import trackpy
from arenas import known_result


@pytest.mark.parametrize("gaps", [[], [5, 6, 40, 77]])
def test_msd_is_trackpys(gaps):
    paths = 300 + np.random.default_rng(0).normal(0.2, 2, (4, 120, 2)).cumsum(1)
    paths[:, gaps] = np.nan
    result = known_result(paths)
    theirs = trackpy.imsd(result.to_dataframe().rename(columns={"motion": "particle"}), mpp=0.3, fps=20)
    ours = result.calibrated(0.3, "um", 1 / 20).msd().pivot(index="lag", columns="motion", values="msd")
    assert ours.index.to_numpy() == pytest.approx(theirs.index.to_numpy())
    assert ours.to_numpy() == pytest.approx(theirs.to_numpy(), rel=1e-5)
