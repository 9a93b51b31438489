"""The progress bar of a run, and its guess at the time left."""

import math

from tqdm import tqdm

from bayesnet._utils.clock import Clock
from bayesnet._utils.terminal import say, watched
from bayesnet.posterior.mixing.stopping_rule import RHAT_LIMIT, Assessment
from bayesnet.samplers.options import FIRST_IMPUTATIONS, MOST_IMPUTATIONS
from bayesnet.samplers.run.driver import Run

_LOG_EVERY = 30  # seconds
_MOST_FORESEEN = 8  # times a failed round's length. Chains further apart tell nothing more


class Progress:
    """How far the run is, with the diagnostics of its last round.

    A terminal or a notebook gets a bar, and a log gets a line now and then.
    """

    def __init__(self, shown: bool, clock: Clock) -> None:
        live, self._clock = watched(), clock
        self._log_at = _LOG_EVERY if shown and not live else math.inf
        self._firsts: dict[str, tuple[int, float]] = {}  # by unit: its first count, and when
        self._judged: Assessment | None = None
        self._foreseen = 0  # sweeps
        self._bar = tqdm(
            desc="Starting",
            total=1,
            disable=not (shown and live),
            leave=False,
            miniters=0,
            bar_format="{percentage:3.0f}%|{bar}| {desc}",
        )

    def update(self, run: Run) -> None:
        """Show how far `run` is."""
        if run.pool is not None:
            stage, unit, done, total = "Adding", "imputations", run.copies, _copies_needed(run)
        else:
            stage = "Warming up" if run.rounds[0].warm_up else "Sampling"
            unit, done, total = "sweeps", run.sweeps, self._sweeps_needed(run)
        text, now = f"{stage}, {done}/{total} {unit}", self._clock.seconds
        if last := run.assessment:
            text += f", R-hat {last.max_rhat:.3f}, error {last.max_error:.3f}"
        first, began = self._firsts.setdefault(unit, (done, now))
        text += f" [{tqdm.format_interval(now)}"
        if done > first:
            left = (total - done) * (now - began) / (done - first)
            left = max(min(left, (run.options.time_limit or math.inf) - now), 0)
            text += f", about {tqdm.format_interval(left)} left"
        if not self._bar.disable:
            self._bar.total = total
            self._bar.set_description_str(f"{text}]", refresh=False)
            self._bar.update(done - self._bar.n)
        elif now >= self._log_at:
            self._log_at = now + _LOG_EVERY
            say(f"{text}]")

    def close(self) -> None:
        """Remove the bar."""
        self._bar.close()

    def _sweeps_needed(self, run: Run) -> int:
        """Those planned or, if more, those that the last round's errors call for."""
        current, last = run.rounds[0], run.assessment
        if last is not None and last is not self._judged and not last.mixed:
            shortfalls = (
                (last.error.max(initial=0) / last.precision) ** 2,
                (last.max_rhat - 1) / (RHAT_LIMIT - 1),
            )
            times = min(max(1, *shortfalls), _MOST_FORESEEN)
            # The round that failed was about two thirds as long as this one.
            self._judged = last
            self._foreseen = run.sweeps + int((times - 1) * current.sweeps * 2 / 3)
        planned = sum(x.sweeps for x in run.rounds) - current.thin * run.window.count
        return max(run.sweeps + planned, self._foreseen)


def _copies_needed(run: Run) -> int:
    """The error from imputing falls with the root of their number."""
    last = run.assessment
    needed = run.copies * (last.max_error / last.precision) ** 2 if last else 0
    return math.ceil(min(max(run.copies, FIRST_IMPUTATIONS, needed), MOST_IMPUTATIONS))
