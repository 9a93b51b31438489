"""The progress bar of a run."""

import math
import time

from tqdm import tqdm

from bayesnet._utils.terminal import say, watched
from bayesnet.samplers.run.driver import Run

_LOG_EVERY = 30  # seconds


class Progress:
    """How far the current round is, with the diagnostics of the last one.

    A terminal or a notebook gets a bar, and a log gets a line now and then.
    """

    def __init__(self, shown: bool) -> None:
        live = watched()
        self._began = time.monotonic()
        self._log_at = self._began + _LOG_EVERY if shown and not live else math.inf
        self._bar = tqdm(
            desc="Starting",
            total=1,
            disable=not (shown and live),
            leave=False,
            miniters=0,
            bar_format="{percentage:3.0f}%|{bar}| {desc} [{elapsed}]",
        )

    def update(self, run: Run) -> None:
        """Show how far `run` is."""
        warm_up, thin, draws = run.rounds[0]
        total = run.sweeps + thin * (draws - run.window.count)
        total += sum(later.thin * later.draws for later in run.rounds[1:])
        text = f"{'Warming up' if warm_up else 'Sampling'}, {run.sweeps}/{total} sweeps"
        if run.pool is not None:
            text = f"Adding imputations, {run.copies} so far"
        if last := run.assessment:
            text += f", R-hat {last.max_rhat:.3f}, error {last.max_error:.3f}"
        if not self._bar.disable:
            self._bar.total = total
            self._bar.set_description_str(text, refresh=False)
            self._bar.update(run.sweeps - self._bar.n)
        elif (now := time.monotonic()) >= self._log_at:
            self._log_at = now + _LOG_EVERY
            say(f"{text} [{tqdm.format_interval(now - self._began)}]")

    def close(self) -> None:
        """Remove the bar."""
        self._bar.close()
