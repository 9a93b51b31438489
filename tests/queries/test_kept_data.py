import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.queries.kept_data import KEPT
from tests.support.queries import exact, trial


@pytest.mark.parametrize("suffix", [".nc", ".json"])
@pytest.mark.parametrize("by_name", [False, True])
def test_kept_data_stand_in_for_the_table(by_name, suffix, tmp_path):
    data = trial(120).assign(site=[1, "2b", 3.0] * 40, id=range(120)).set_axis(range(240, 0, -2))
    data["died"] = pd.Categorical(data["died"], ["yes", "no", "unknown"])
    data.iloc[::9, 0] = np.nan
    design = {
        "weights": np.arange(120) % 3,
        "interventions": pd.DataFrame({"drug": data.marker > 1}),
    }
    if by_name:
        data = data.assign(n=design["weights"], set=np.where(data.marker > 1, "drug", "none"))
        design = {"weights": "n", "interventions": "set"}
    options = {"missing": "drop", "categorical": {"site": True}, "draws": 10, **design}
    assert KEPT not in exact(data, "mixed-bic", **options)
    bn.save(exact(data, "mixed-bic", keep_data=True, **options), tmp_path / f"run{suffix}")
    idata = bn.load(tmp_path / f"run{suffix}")
    expected = bn.effect(idata, data, "drug", "marker", **design)
    np.testing.assert_array_equal(bn.effect(idata, None, "drug", "marker"), expected)


def test_only_rows_can_be_kept():
    with pytest.raises(ValueError, match="keep_data needs a table"):
        exact(bn.Covariance(bn.example_data().cov(), 200), keep_data=True)
