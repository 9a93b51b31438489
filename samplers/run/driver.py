"""The loop that runs chains round by round, until the stopping rule or the clock ends it."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np

from bayesnet._utils.arrays import Ints, Parents
from bayesnet._utils.clock import OutOfTime
from bayesnet._utils.parallel import Mapper
from bayesnet.posterior.mixing.stopping_rule import Assessment, assess
from bayesnet.posterior.schema import SLOTS
from bayesnet.samplers.method import AnyDraws, Method, State
from bayesnet.samplers.options import SamplerOptions
from bayesnet.samplers.run.schedule import Round, longest_warm_up, planned_rounds, prolonged, wider
from bayesnet.samplers.run.window import Window, interleave, last_draw, separate
from bayesnet.samplers.run.workers import Parcel, advance

# Below this R-hat the chains have left their starts, so a longer run can keep their draws.
_PAST_WARM_UP = 1.05
_STEP_SECONDS, _EXECUTOR_STEP_SECONDS = 0.3, 2.0
_POLL_SECONDS = 0.1


class Run:
    """All chains of one call. There is one method for each completed data set."""

    def __init__(
        self,
        methods: list[Method],
        options: SamplerOptions,
        mapper: Mapper,
        executor: Executor | None,
    ) -> None:
        self.methods, self.options = methods, options
        self.independent = methods[0].independent
        self.states: list[State] = []
        self._nodes = methods[0].target.size
        self._lane_draws = -(-options.draws // len(methods))
        shortest, self._longest_warm_up = (
            min(sweeps, longest_warm_up(self._nodes)) for sweeps in methods[0].warm_up
        )
        # The current round comes first.
        self.rounds = planned_rounds(self._lane_draws, options.sweeps, shortest)
        if self.independent:
            self.rounds = [Round(False, 1, self._lane_draws)]
        self.window = Window(self._lane_draws, self.rounds[0].draws)
        self.sweeps = 0
        self.assessment: Assessment | None = None  # of the last complete round
        # Once copies have been added, these (lane, draw) stand in for the window's.
        self.pool: AnyDraws | None = None
        self._first_graphs: list[Parents] = []
        self.resumable = True  # whether `arrays` can bring the run back
        self._mapper, self._executor = mapper, executor
        self._parcels = [Parcel(method) for method in methods]
        self._sweeps_per_step = 2000 / self._nodes / methods[0].target.fitted.costliness

    @property
    def copies(self) -> int:
        """The number of completed data sets that have draws."""
        if self.pool is None:
            return len(self.methods)
        return len(self.pool.log_score) // self.options.chains

    def start(self, seed: np.random.SeedSequence, stop: Callable[[], bool]) -> None:
        """Give every chain its first state and its own random stream."""
        seeds = seed.spawn(len(self.methods) * self.options.chains)

        def start_lane(lane: int) -> State:
            index, chain = divmod(lane, self.options.chains)
            method, rng = self.methods[index], np.random.default_rng(seeds[lane])
            try:
                return method.start(chain, rng, stop)
            except OutOfTime:
                return method.start_bare(rng)

        self.states = list(self._mapper(start_lane, range(len(seeds))))
        self._first_graphs = [
            self.methods[lane // self.options.chains].first_graph(state)
            for lane, state in enumerate(self.states)
        ]
        self._adapt_first()

    def start_after(self, draws: AnyDraws, sweeps: int, seed: np.random.SeedSequence) -> None:
        """Start every chain at its last graph in `draws`, which count as `sweeps` of warm-up."""
        lanes, chains = separate(draws, len(self.methods)), self.options.chains
        self.window.restore(lanes, 0, self.rounds[0].draws)
        self.sweeps = sweeps
        for lane, own in enumerate(seed.spawn(len(self.methods) * chains)):
            method = self.methods[lane // chains]
            draw = last_draw(lanes, lane, method.new_draws(0))
            self.states.append(method.start_at(draw, np.random.default_rng(own)))
        self._adapt_first()

    def proceed(
        self, reason_to_stop: Callable[[], str | None], report: Callable[["Run"], None]
    ) -> str:
        """Sample until the run is finished or must stop, and return why it did."""
        moved = False
        while True:
            complete = self.window.count == self.rounds[0].draws
            if complete and len(self.rounds) == 1 and (reason := self._finished()):
                return reason
            if moved and (reason := reason_to_stop()):
                return reason
            try:
                (self._next_round if complete else self._step)()
            except OutOfTime:
                return reason_to_stop() or "time_limit"
            if not complete:
                report(self)
                moved = True

    def show_first_graphs(self) -> None:
        """Let the chains' first graphs stand in for draws, as warm-up, if no draw was made."""
        if not self.window.empty:
            return
        lanes = []
        for lane, graph in enumerate(self._first_graphs):
            method = self.methods[lane // self.options.chains]
            draws = method.as_draw(graph)
            with method.target.fitted.unhalted():  # these few families are known, or cheap
                draws.log_score[:] = method.log_score(draws)
            lanes.append(draws)
        self.window.add(lanes)
        self.window.restart(self.rounds[0].draws)

    def draws(self) -> AnyDraws:
        """The draws to show, as (chain, draw)."""
        return interleave(
            self.window.shown() if self.pool is None else self.pool, self.options.chains
        )

    def judge(self, draws: AnyDraws) -> Assessment:
        """Apply the stopping rule to `draws`."""
        return assess(
            **{name: x for name, x in draws._asdict().items() if name in SLOTS},
            log_score=draws.log_score,
            precision=self.options.precision,
            round_trips=self._round_trips(),
            imputation=self._imputation(draws),
            independent=self.independent,
        )

    def statistics(self, draws: AnyDraws) -> dict[str, Any]:
        """The run's variables for `sample_stats`."""
        stats: dict[str, Any] = {
            "round_trips": (("chain",), self._round_trips()),
            "imputation": (("draw",), self._imputation(draws)),
        }
        if self.resumable:  # otherwise there may be no tuning to report
            stats |= self.methods[0].statistics(self.states[: self.options.chains])
        return {name: stat for name, stat in stats.items() if stat[1] is not None}

    def arrays(self, draws: AnyDraws) -> State:
        """Everything beside `draws` that `restore` needs."""
        parts = [*self.states, *(method.tuning for method in self.methods)]
        return {
            "rounds": np.array(self.rounds, np.int64),
            "shape": np.array(draws.log_score.shape),
            "copies": np.array([self.copies]),
            "position": np.array([self.window.count, self.sweeps]),
        } | {f"part{i}_{name}": x for i, part in enumerate(parts) for name, x in part.items()}

    def restore(self, arrays: State, draws: AnyDraws) -> None:
        """Go back to the moment at which `arrays` and `draws` were taken."""
        lanes = len(self.methods) * self.options.chains
        parts: list[State] = [{} for _ in range(lanes + len(self.methods))]
        for key, array in arrays.items():
            if key.startswith("part"):
                index, name = key.removeprefix("part").split("_", 1)
                parts[int(index)][name] = array
        self.states = parts[:lanes]
        for method, tuning in zip(self.methods, parts[lanes:], strict=True):
            method.tuning = tuning
        self.rounds = [Round(bool(x[0]), *x[1:]) for x in arrays["rounds"].tolist()]
        count, self.sweeps = arrays["position"].tolist()
        self.window.restore(separate(draws, len(self.methods)), count, self.rounds[0].draws)
        if (copies := int(arrays["copies"][0])) > len(self.methods):
            self.pool = separate(draws, copies)

    def append_last_round(self) -> None:
        """Count all so far as warm-up, and go on for the fixed number of sweeps."""
        last = planned_rounds(self._lane_draws, self.options.sweeps)[-1]
        self.rounds = [Round(True, self.rounds[0].thin, self.window.count), last]
        self.pool = None

    def _finished(self) -> str | None:
        self.assessment = self.judge(self.draws())
        if self.independent:
            return "exact"
        if self.options.sweeps is not None:
            return "sweeps"
        if self.assessment.converged:
            return "converged"
        return "unverifiable" if self.assessment.settled or self.pool is not None else None

    def _next_round(self) -> None:
        ended, found = self.rounds[0], self.assessment
        keep = not ended.warm_up and found is not None and found.max_rhat < _PAST_WARM_UP
        self._adapt(clear_round_trips=not keep)
        if ended.warm_up and ended.draws and self.options.sweeps is None:
            scores = self.window.shown().log_score[:, -ended.draws :]
            scores = scores.reshape(len(self.methods), self.options.chains, -1)
            self.rounds = prolonged(self.rounds, scores, self._longest_warm_up)
        self.rounds = self.rounds[1:] or [Round(False, wider(ended.thin, keep), self._lane_draws)]
        if keep:
            self.window.thin_out(ended.thin / self.rounds[0].thin, self._lane_draws)
        else:
            self.window.restart(self.rounds[0].draws)

    def _adapt_first(self) -> None:
        try:
            self._adapt(clear_round_trips=False)
        except OutOfTime:  # `proceed` finds the score still halted, and stops
            self.resumable = False

    def _adapt(self, clear_round_trips: bool) -> None:
        """Tune every method or, if time runs out, leave the run as it was."""
        chains, states = self.options.chains, deepcopy(self.states)
        tunings = [deepcopy(method.tuning) for method in self.methods]
        for state in states if clear_round_trips else ():
            state.get("round_trips", np.zeros(1)).fill(0)
        try:
            for index, parcel in enumerate(self._parcels):
                parcel.method.adapt(states[index * chains : (index + 1) * chains], self.in_time)
                parcel.method.target.raise_pending()
                parcel.renew()
        except OutOfTime:
            for method, tuning in zip(self.methods, tunings, strict=True):
                method.tuning = tuning
            raise
        self.states = states

    def in_time(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """A mapper that raises `OutOfTime` once the score is halted and its tasks have ended."""
        target = self.methods[0].target

        def attempt(item: Any) -> Any:
            with suppress(OutOfTime):
                return None if target.fitted.halted[0] else function(item)

        results = list(self._mapper(attempt, items))
        target.raise_pending()
        return results

    def _step(self) -> None:
        """Advance all chains by the same number of draws, so that a stop leaves them level."""
        self.methods[0].target.raise_pending()
        _, thin, length = self.rounds[0]
        count = int(np.clip(self._sweeps_per_step / thin, 1, length - self.window.count))
        chains, began = self.options.chains, time.perf_counter()
        tasks = [(self._parcels[i // chains], x, thin, count) for i, x in enumerate(self.states)]
        if self._executor is None:
            results = self.in_time(lambda task: advance(*task), tasks)
        else:
            futures = [self._executor.submit(advance, *task) for task in tasks]
            results = [self._result_of(future) for future in futures]
        self.states = [state for state, _ in results]
        self.window.add([draws for _, draws in results])
        self.sweeps += thin * count
        seconds = _STEP_SECONDS if self._executor is None else _EXECUTOR_STEP_SECONDS
        speed = thin * count / (time.perf_counter() - began)
        self._sweeps_per_step = max(seconds * speed, 2 if self._executor else 1)

    def _result_of(self, future: Future[Any]) -> Any:
        """A worker's score cannot be halted, so its task is left to end by itself."""
        while not future.done():  # `concurrent.futures.wait` does not take a Dask client's futures
            self.methods[0].target.raise_pending()
            with suppress(TimeoutError):
                future.exception(_POLL_SECONDS)
        return future.result()

    def _round_trips(self) -> Ints | None:
        if "round_trips" not in self.states[0]:
            return None
        trips = np.array([state["round_trips"].min() for state in self.states])
        return trips.reshape(-1, self.options.chains).min(axis=0)

    def _imputation(self, draws: AnyDraws) -> Ints | None:
        count = self.copies
        return np.arange(draws.log_score.shape[1]) % count if count > 1 else None
