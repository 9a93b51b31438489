"""A second opinion on a run, since chains can agree and all miss a mode.

Exact sums give it wherever they are cheap, and replace a tempered run that they contradict.
Elsewhere only a run without tempering gets one, from a tempered run.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesnet._utils.arrays import Flags, Floats
from bayesnet._utils.clock import OutOfTime
from bayesnet._utils.name_lists import listing
from bayesnet._utils.parallel import Mapper
from bayesnet._utils.terminal import say
from bayesnet.posterior.mixing.stopping_rule import MARKS, Assessment
from bayesnet.samplers.exact.cost import is_affordable
from bayesnet.samplers.exact.method import Exact
from bayesnet.samplers.order.method import Order
from bayesnet.samplers.run.driver import Run

LEAST_GAP, STANDARD_ERRORS = 0.05, 4
WIDEST_GAP = 3  # times the precision. Replacing a run does no harm, so the test can be strict
LONGEST_ROUND = 4000  # sweeps. If it fails too, exact draws are quicker than going on
_SLOW = "slow"
_UNCHECKED = "The run ended before it was checked against a safer method."


class Confirmation:
    """The checks on one run that its own draws cannot make."""

    def __init__(
        self,
        run: Run,
        seed: np.random.SeedSequence,
        mapper: Mapper,
        reason_to_stop: Callable[[], str | None],
    ) -> None:
        self._run, self._seed = run, seed
        self._mapper, self._reason_to_stop = mapper, reason_to_stop
        self._targets = [method.target for method in run.methods]
        self._tempered = "round_trips" in run.states[0]
        self._summable = (
            run.options.graph == "dag"
            and not run.independent
            and is_affordable(self._targets, run.options.order_prior)
        )
        self._exact: Floats | None = None  # (source, target), once it is summed

    def reason_to_give_up(self) -> str | None:
        """A reason for `settle`, at the end of a long round that exact draws can cut short."""
        run = self._run
        warm_up, thin, draws = run.rounds[0]
        failed = not warm_up and run.options.sweeps is None and run.window.count == draws
        long = thin * run.options.draws >= LONGEST_ROUND
        return _SLOW if self._summable and self._tempered and failed and long else None

    def settle(self, reason: str) -> tuple[Run, str]:
        """What to report, and why it ended: the run that stopped for `reason`, or exact draws."""
        run = self._run
        if not self._summable or reason == "checkpoint" or run.window.empty:
            return run, reason
        ended = reason in ("converged", "unverifiable", "sweeps", _SLOW)
        found = run.assessment if ended and run.assessment else run.judge(run.draws())
        if not (found.mixed or reason == _SLOW):
            return run, reason
        try:
            exact = self._summed()
            replaced = self._tempered and (reason == _SLOW or self._contradicts(found))
            if replaced and exact.proceed(lambda: None, lambda _: None) == "exact":
                say("The chains mixed badly, so the result holds exact draws in their place.")
                return exact, "exact"
        except OutOfTime:
            pass
        return run, (self._reason_to_stop() or "time_limit") if reason == _SLOW else reason

    def doubts(self, found: Assessment, finished: bool) -> list[str]:
        """Doubts about a run that is settled, and whose draws passed as `found`."""
        pooled = self._run.pool is not None  # copies are added only after this check
        if found.independent or pooled or (self._tempered and not self._summable):
            return []
        if self._exact is not None:
            theirs = np.zeros((2, len(MARKS), *self._exact.shape))
            theirs[0, MARKS.index("->")] = self._exact
            return self._differences(found, theirs, "the exact posterior")
        if self._summable or not finished:
            return [_UNCHECKED]
        witnessed = self._witness()
        if not (witnessed and witnessed.mixed):
            return [
                "The chains agree, but without tempering they can all miss a mode, and the "
                "tempered run that checks them was stopped. Resume with a higher time limit."
            ]
        other = "exact draws" if witnessed.independent else "a tempered run"
        return self._differences(found, self._matrices(witnessed), other)

    def _summed(self) -> Run:
        """Sum the posterior, and return a run that is ready to draw from it."""
        run = self._run
        methods = [Exact(target, run.options.order_prior) for target in self._targets]
        options = replace(run.options, draws=run.rounds[-1].draws * len(methods))
        exact = Run(list(methods), options, self._mapper, None)
        exact.start(self._seed, lambda: False)
        if not exact.resumable:
            raise OutOfTime
        self._exact = np.mean([x.edges(exact.in_time) for x in methods], axis=0)
        return exact

    def _witness(self) -> Assessment | None:
        """That of a safer method's run, unless it was cut short."""
        options = replace(self._run.options, chains=4, draws=1000, precision=0.02, sweeps=None)
        count = len(self._targets)
        methods = [
            x.second_opinion(options, count)
            or Order(x.target, options.order_prior, None, None, count)
            for x in self._run.methods
        ]
        witness = Run(methods, options, self._mapper, None)
        witness.start(self._seed, lambda: self._reason_to_stop() is not None)
        reason = witness.proceed(self._reason_to_stop, lambda _: None)
        return witness.assessment if reason in ("converged", "unverifiable", "exact") else None

    def _contradicts(self, found: Assessment) -> bool:
        ours, error = self._matrices(found)[:, MARKS.index("->")]
        return bool(self._apart(np.abs(ours - self._exact), error).any())

    def _apart(self, gap: Floats, error: Floats) -> Flags:
        if not self._tempered:
            return gap > np.maximum(LEAST_GAP, STANDARD_ERRORS * error)
        precision = self._run.options.precision
        return gap > np.clip(STANDARD_ERRORS * error, precision, WIDEST_GAP * precision)

    def _differences(self, found: Assessment, other: Floats, source: str) -> list[str]:
        (ours, our_error), (theirs, their_error) = self._matrices(found), other
        gap, names = np.abs(ours - theirs), self._targets[0].names
        apart = self._apart(gap, np.hypot(our_error, their_error))
        edges = [
            f"{names[i]} {MARKS[k]} {names[j]} ({ours[k, i, j]:.2f} against {theirs[k, i, j]:.2f})"
            for k, i, j in np.argwhere(apart)[np.argsort(-gap[apart], kind="stable")]
        ]
        doubt = f"The chains agree with each other, but not with {source}: {listing(edges, 5)}."
        return [doubt] if edges else []

    def _matrices(self, found: Assessment) -> Floats:
        """The (marks, source, target) probabilities, and their standard errors."""
        size = self._targets[0].size
        matrices = np.zeros((2, len(MARKS), size, size))
        marks, (sources, targets) = [MARKS.index(x) for x in found.marks], found.edges.T
        matrices[:, marks, sources, targets] = found.probability, found.error
        return matrices
