import json

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.data.preparing import prepare
from bayesnet.data.transforms.maps import apply_transform, fit_transform, log_slope
from benchmarks.skew import linear

SHAPES = {
    "log": np.exp,
    "reflected log": lambda z: 5 - np.exp(z),
    "power": lambda z: np.maximum(z + 2.6, 0.01) ** 3,
    "normal scores": lambda z: z**3,
}


@pytest.fixture(scope="module")
def network():
    return bn.simulate(8, 600, mean_degree=2.5, seed=0)


@pytest.mark.parametrize("shape", SHAPES)
def test_transform_undoes_the_shape_and_extends_to_new_values(shape):
    gaussian = np.random.default_rng(0).normal(size=5000)
    values = SHAPES[shape](gaussian)
    transform = json.loads(json.dumps(fit_transform(values, np.ones(len(values)))))
    assert transform["kind"] in shape
    assert abs(np.corrcoef(apply_transform(transform, values), gaussian)[0, 1]) > 0.998
    new = np.linspace(values.min() - 50, values.max() + 50, 301)
    slopes = (apply_transform(transform, new + 1e-7) - apply_transform(transform, new)) / 1e-7
    assert np.allclose(np.log(slopes), log_slope(transform, new), atol=1e-3)
    assert np.isnan(apply_transform(transform, np.array([np.nan])))


def test_exponentiated_columns_are_restored(network):
    data = network[0]
    skewed = data.assign(**np.exp(data.iloc[:, :5]))
    dataset = prepare(skewed, transform=True)
    assert list(dataset.describe()["transforms"]) == list(data)[:5]
    assert "X0 (shifted log)" in dataset.notes[-1]
    assert np.allclose(np.corrcoef(dataset.values.T), data.corr(), atol=0.02)
    again = apply_transform(dataset.transforms["X0"], skewed.X0.to_numpy())
    assert np.array_equal(again, dataset.values[:, 0])
    assert not prepare(skewed).transforms


def test_linear_effects_with_skewed_noise_are_left_alone(network):
    rng = np.random.default_rng(0)
    skewed = linear(network[1], lambda: rng.exponential(size=600))
    dataset = prepare(skewed, transform=True)
    assert not dataset.transforms
    assert "as given" in dataset.notes[-1]
    both = skewed.join(np.exp(network[0]).add_suffix(" exp"))
    assert set(prepare(both, transform=True).transforms) == set(both) - set(skewed)


def test_mixture_of_gaussian_groups_is_left_alone():
    rng = np.random.default_rng(0)
    group = rng.random(600) < 0.2
    x = 8 * group + rng.normal(size=600)
    frame = pd.DataFrame({"group": group, "x": x, "y": 2 * x + rng.normal(size=600)})
    assert not prepare(frame, transform=True).transforms
    assert prepare(frame.assign(z=np.exp(x / 4 + rng.normal(size=600))), transform=True).transforms


@pytest.mark.parametrize("shape", ["log", "normal scores"])
def test_units_offsets_order_and_weights_do_not_matter(network, shape):
    data = SHAPES[shape](network[0])
    counts = np.random.default_rng(0).integers(1, 3, len(data))

    def correlations(frame, **options):
        dataset = prepare(frame, transform=True, **options)
        assert len(dataset.transforms) == 8
        covariance = np.cov(dataset.values.T, aweights=dataset.weights)
        labelled = pd.DataFrame(
            bn.Covariance(covariance, 9).correlation(), frame.columns, frame.columns
        )
        return labelled.loc[data.columns, data.columns].abs()

    rescaled = (data * [1e-4, 1e5, -1, 2, 3, -4, 5, 6] + 100).iloc[::-1, ::-1]
    assert np.allclose(correlations(rescaled), correlations(data), atol=1e-6)
    repeated = data.loc[data.index.repeat(counts)]
    assert np.allclose(correlations(data, weights=counts), correlations(repeated), atol=1e-9)
