"""Running Gibby (github.com/Sums-of-Products/gibby), and finding its best settings for a case.

The settings, the burn-in and the length are all chosen with the reference in hand, on the seeds
that are then counted, which favours Gibby.
"""

import math
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import bayesnet as bn
from bayesnet._utils.arrays import Floats
from bayesnet._utils.parallel import available_cores
from benchmarks.cases import Case

SEEDS = range(1, 6)
SPARE = 1  # the seeds that may be inaccurate
TOLERANCE = 0.05
GROWTH = 1.25  # from one budget to the next, for both programs
_MOST_FOR_JKL = 20
_SNAPSHOTS, _LENGTHS = 100, 12
_BURN_IN = (0.03, 0.1, 0.3)
# Basic, reversal and blanket moves between draws. Each batch of basic moves begins by scoring every
# pair of nodes, so it pays to have many or none.
_MIXES = ((0, 20, 2), (20_000, 100, 5), (0, 20, 10), (3000, 50, 5))
_DEFAULT_MIXES = ((1000, 20, 10), (10_000, 200, 100))  # its own proportions
# The significant bits of its pruning. More keep more parent sets, which slows every move.
_FEWEST_BITS, _SAFER_BITS, _DEFAULT_BITS = 0, 4, 10
# Candidates shorten the scoring but exclude parent sets, so they never get the long runs.
_CANDIDATES, _MOST_OUTSIDERS = (8, 12, 16), 2
# The seconds of sampling in each heat before the last.
_HEATS = (0.04, 0.15, 0.6, 2.5, 10)
# Roughly what one seed may cost in a heat, and in all the challenges to the winner. A slower
# winner, or none, is challenged by Gibby's own defaults.
_HEAT_SECONDS, _CHALLENGE_SECONDS = 6, 10
_LONGEST_RETIMED = 3
_PROBE_MOVES = 2000

Curve = list[
    tuple[float, float]
]  # CPU seconds, and the error that all but `SPARE` seeds are within


class Timing(NamedTuple):
    """The time to accuracy, or None if it was not reached, and the way there."""

    seconds: float | None
    curve: Curve
    settings: str


class _Settings(NamedTuple):
    mix: tuple[int, int, int]
    bits: int = _FEWEST_BITS
    pruning: int = 2
    candidates: int = 0

    def options(self, limit: int) -> str:
        options = "-FBM {} -REV {} -MBR {} -a {} -P {}".format(*self.mix, self.bits, self.pruning)
        if self.candidates:
            return f"{options} -K {self.candidates} -d {limit} {min(limit, _MOST_OUTSIDERS)}"
        return f"{options} -d {limit}"


class _Trial(NamedTuple):
    settings: _Settings
    curve: Curve  # up to the first accurate length, if any
    burn_in: int = 0
    iterations: int = 0

    @property
    def seconds(self) -> float:
        return self.curve[-1][0] if self.iterations else math.inf


def can_run(case: Case) -> bool:
    """Gibby scores categories itself; other scores need a file of all families."""
    return case.options["score"] == "bdeu" or case.data.shape[1] <= _MOST_FOR_JKL


def judged_error(errors: list[float] | list[Floats]) -> Floats:
    """The largest error once the `SPARE` worst seeds are set aside."""
    return np.sort(errors, axis=0)[-1 - SPARE]


class Gibby:
    """One case, written out for the program."""

    def __init__(self, binary: Path, case: Case, folder: Path) -> None:
        self._case, self._folder = case, folder
        if case.options["score"] == "bdeu":
            file, prior = folder / "case.dat", {"uniform": "0", "fair": "1"}[case.options["prior"]]
            codes = case.data.apply(lambda column: pd.factorize(column)[0])
            np.savetxt(file, np.vstack([range(codes.shape[1]), codes.max() + 1, codes]), "%d")
        else:  # the file holds the prior, and the time to make it is not counted
            file, prior = folder / "case.jkl", "0"
            bn.write_jkl(case.data, file, **case.options)
        self._command = [str(binary.resolve()), str(file.resolve()), "-p", prior]
        # The least seconds seen before sampling, and for an iteration.
        self._costs: dict[_Settings, Floats] = {}
        self._longest: dict[_Settings, float] = {}  # trial so far

    def time_to_accuracy(self, cap: float) -> Timing:
        """Race the settings for up to `cap` seconds, then try to improve on the winner."""
        best = self._race(cap)
        if best.iterations:
            best = self._improve(best)
        for mix in _DEFAULT_MIXES:
            if best.seconds > _CHALLENGE_SECONDS:
                own = self._trial(_Settings(mix, _DEFAULT_BITS), min(best.seconds, cap))
                best = min(best, own, key=lambda trial: (trial.seconds, trial.curve[-1][1]))
        options = best.settings.options(self._case.options["max_parents"])
        if not best.iterations:
            return Timing(None, best.curve, options)
        seconds, kept = best.seconds, best.iterations - best.burn_in
        if seconds < _LONGEST_RETIMED:  # alone, and without writing snapshots
            runs = [self._run(best.settings, seed, best.burn_in, kept)[0] for seed in SEEDS]
            seconds = min(seconds, float(np.median(runs)))
        return Timing(seconds, best.curve, f"{options} -burnin {best.burn_in} -iter {kept}")

    def _race(self, cap: float) -> _Trial:
        """Give ever fewer settings ever more time, until one is accurate."""
        field = [_Settings(mix) for mix in _MIXES]
        setup = self._cost(field[0])[0]
        heats = [setup + x for x in _HEATS if setup / 4 < x < cap / 2 - setup]
        for heat, seconds in enumerate([*heats, cap]):
            field = field[: max(1 if heat else 2, int(_HEAT_SECONDS / seconds))]
            trials: list[_Trial] = []
            for settings in field:
                trials.append(self._trial(settings, min([seconds, *(x.seconds for x in trials)])))
            passed = any(x.iterations for x in trials)
            # The coarsest pruning may be what keeps the leader from the answer.
            twin = field[0]._replace(bits=_FEWEST_BITS if field[0].bits else _SAFER_BITS)
            if 0 < heat < len(heats) and twin not in field and not passed:
                trials.append(self._trial(twin, seconds))
            trials.sort(key=lambda trial: (trial.seconds, trial.curve[-1][1]))
            if trials[0].iterations:
                break
            field = [trial.settings for trial in trials]
        return trials[0]

    def _improve(self, best: _Trial) -> _Trial:
        """Change the settings in turn. A challenger gets only the time that it has to beat."""
        size = self._case.data.shape[1]
        lists = [x for x in _CANDIDATES if x < size - 1]
        changes: list[dict] = [
            {"bits": _FEWEST_BITS},
            *({"mix": x} for x in _MIXES),
            *({"candidates": x} for x in lists),
            # Only basic moves reach the parent sets that candidates leave out.
            *({"candidates": x, "mix": _MIXES[-1]} for x in lists),
            {"bits": _SAFER_BITS},
            {"bits": _DEFAULT_BITS},
            *([{"pruning": 0}] if size <= _MOST_FOR_JKL else []),
        ]
        left = float(_CHALLENGE_SECONDS)
        for change in changes:
            settings = best.settings._replace(**change)
            if self._longest.get(settings, 0) * GROWTH < best.seconds < left:
                left -= best.seconds
                best = min(best, self._trial(settings, best.seconds), key=lambda x: x.seconds)
        return best

    def _trial(self, settings: _Settings, seconds: float) -> _Trial:
        """Read the errors of all shorter runs off the snapshots of one run for each seed."""
        setup, each = self._cost(settings)
        self._longest[settings] = seconds
        if setup + each > seconds:
            return _Trial(settings, [(setup, 1.0)])
        spacing = math.ceil((seconds - setup) / each / _SNAPSHOTS)
        snapshots = math.ceil((seconds - setup) / each / spacing)
        ends = np.unique(np.ceil(snapshots / GROWTH ** np.arange(_LENGTHS)).astype(int))
        starts = np.outer(ends, _BURN_IN).astype(int)

        def errors_of(seed: int) -> Floats:
            means = self._run(settings, seed, 0, spacing * snapshots, spacing)[1]
            sums = np.concatenate([[0 * means[0]], (means.T * np.arange(1, snapshots + 1)).T])
            edges = (sums[ends, None] - sums[starts]) / (ends[:, None] - starts)[..., None, None]
            return np.abs(edges - self._case.reference).max(axis=(2, 3))

        errors: list[Floats] = []
        cores = available_cores()
        with ThreadPoolExecutor(cores) as pool:
            for first in range(0, len(SEEDS), cores):
                errors += pool.map(errors_of, SEEDS[first : first + cores])
                if len(errors) > SPARE and judged_error(errors).min() > TOLERANCE:
                    break
        reached, (setup, each) = judged_error(errors), self._cost(settings)
        curve = list(zip(setup + ends * spacing * each, reached.min(axis=1), strict=True))
        for place, choice in np.argwhere(reached <= TOLERANCE)[:1]:
            burn_in, iterations = spacing * starts[place, choice], spacing * ends[place]
            return _Trial(settings, curve[: place + 1], burn_in, iterations)
        return _Trial(settings, curve)

    def _cost(self, settings: _Settings) -> Floats:
        if settings not in self._costs:
            self._run(settings, SEEDS[0], 0, _PROBE_MOVES // sum(settings.mix[1:]))
        return self._costs[settings]

    def _run(
        self, settings: _Settings, seed: int, burn_in: int, draws: int, spacing: int = 0
    ) -> tuple[float, Floats]:
        """The CPU seconds, and the mean of the draws so far after every `spacing` of them."""
        options = settings.options(self._case.options["max_parents"])
        options += f" -R {seed} -burnin {burn_in} -iter {draws} -iPPE {spacing}"
        quiet, results = subprocess.DEVNULL, self._folder / "results"
        command = [*self._command, *options.split()]
        with subprocess.Popen(command, cwd=self._folder, stdout=quiet, stderr=quiet) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
        # Its own clocks leave out starting and ending the process, but run on while it waits.
        (summary,) = results.glob(f"*_p_R{seed}_*")
        clocks = np.array(re.findall(r"\(seconds\): (\S+)", summary.read_text()), float)
        clocks *= min(1, (usage.ru_utime + usage.ru_stime) / clocks.sum())
        costs = clocks / (1, burn_in + draws)
        self._costs[settings] = np.minimum(costs, self._costs.get(settings, costs))
        means = [np.fromfile(file, sep=" ") for file in results.glob(f"*_iPPE_R{seed}_*")]
        for file in results.glob(f"*_R{seed}_*"):
            file.unlink()
        return float(clocks.sum()), np.reshape(means, (-1, *self._case.reference.shape))
