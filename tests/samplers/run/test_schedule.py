"""How long a run warms up, how it grows, and what its bar foresees."""

import re

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.samplers.method import Draws
from bayesnet.samplers.run import progress
from bayesnet.samplers.run.schedule import planned_rounds, prolonged, wider
from bayesnet.samplers.run.window import Window


def warm_up_after(apart_until, longest):
    rounds, done, rng = planned_rounds(1000, None, 300), 0, np.random.default_rng(0)
    while rounds[0].warm_up:
        done += rounds[0].sweeps
        scores = rng.normal(0, 3, (1, 4, rounds[0].draws))
        scores[0, 0] -= 30 * (done <= apart_until)
        rounds = prolonged(rounds, scores, longest)[1:]
    return done


def test_the_warm_up_is_longer_the_longer_the_chains_were_apart():
    lengths = [warm_up_after(sweeps, 3000) for sweeps in (0, 20, 60, 140, 10**6)]
    assert lengths[0] == 300
    assert lengths[:4] == sorted(set(lengths[:4]))
    assert 2900 < lengths[-1] <= 3000
    assert warm_up_after(10**6, 300) == 300


@pytest.mark.parametrize("thin", [1, 2, 3, 10, 57])
def test_a_longer_round_keeps_draws_at_about_its_own_spacing(thin):
    times = thin * np.arange(1.0, 1001)
    window = Window(1000, 1000)
    window.add([Draws(np.zeros((1000, 1, 1), np.int16), times, times)])
    spacing = wider(thin, True)
    window.thin_out(thin / spacing, 1000)
    kept = window.shown().log_score[0]
    assert thin < spacing <= 2 * thin
    assert (kept[-1], len(kept)) == (times[-1], window.count)
    assert np.diff(kept).mean() == pytest.approx(spacing, 0.01)
    assert np.diff(kept).max() <= 2 * thin


def test_the_time_left_follows_the_pace_so_far(monkeypatch, capsys):
    """The clock ticks once for each ten sweeps."""
    update, now = progress.Progress.update, [0.0]

    def tick(self, run):
        now[0] = run.sweeps / 10
        update(self, run)

    monkeypatch.setattr(progress, "_LOG_EVERY", 0)
    monkeypatch.setattr(progress.Progress, "update", tick)
    monkeypatch.setattr(progress.Clock, "seconds", property(lambda _: now[0]))
    bn.sample(bn.example_data(), "bic", method="order", seed=1)
    lines = re.findall(r"(\d+)/(\d+) sweeps.*about (\d+):(\d+) left", capsys.readouterr().err)
    assert len(lines) > 3
    for done, total, minutes, seconds in np.array(lines, int):
        assert 60 * minutes + seconds == pytest.approx((total - done) / 10, abs=1)
