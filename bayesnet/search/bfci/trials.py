"""Trials: whether deleting some edges leaves a legal PAG, and one that fits no worse."""

from collections.abc import Sequence
from typing import NamedTuple

from bayesnet._utils.terminal import say
from bayesnet.graphs.ancestral.certificate import certify
from bayesnet.graphs.ancestral.orientation import pag_of_mag
from bayesnet.graphs.marks import Marks
from bayesnet.graphs.mixed_graph import by_name
from bayesnet.scores.ancestral.ricf import Districts, FitError, MagLikelihood
from bayesnet.search.bfci.options import BfciOptions
from bayesnet.search.bfci.orient import Deletions, Orienter, Pair
from bayesnet.search.independence.fitted import Sepset


class Removal(NamedTuple):
    """One proposal to remove edges, and what became of it.

    Attributes
    ----------
    step : {"adjacency", "possible_dsep", "saturating", "repair"}
    edges : dict
        From each pair of names to its sepset.
    outcome : {"accepted", "illegal", "knowledge", "score", "restored"}
        "restored" is an edge that the repair of an ungated run put in.
    reason : str
    bic_change : float or None
        In nats, if the score check was computed.
    score_check_failure : str or None
        Why the score check could not be computed, if so. Legality alone then decided.
    """

    step: str
    edges: dict[tuple[str, str], tuple[str, ...]]
    outcome: str
    reason: str
    bic_change: float | None = None
    score_check_failure: str | None = None

    @property
    def accepted(self) -> bool:
        """Whether the edges were removed."""
        return self.outcome == "accepted"

    def __str__(self) -> str:
        edges = "; ".join(f"{x}, {y} given {list(z)}" for (x, y), z in self.edges.items())
        return f"{self.step}: {edges}: {self.outcome} ({self.reason})"


class State(NamedTuple):
    """A legal PAG. It is replaced whole, so that an interrupt never sees half of a change."""

    deleted: Deletions
    pag: Marks
    shown: Marks  # with the knowledge's marks
    conflicts: set[Pair]
    districts: Districts  # empty without a score check


class Trials:
    """Holds the current PAG, and judges and records each proposal against it."""

    def __init__(
        self,
        names: Sequence[str],
        orienter: Orienter,
        options: BfciOptions,
        likelihood: MagLikelihood | None,
    ) -> None:
        self.names, self.orienter, self._options = names, orienter, options
        self._likelihood = likelihood
        self.removals: list[Removal] = []
        self._refused: set[frozenset[Pair]] = set()
        pag = pag_of_mag(orienter.start, orienter.rules)
        self.state = State({}, pag, *orienter.annotated(pag), self._fit(orienter.start))
        self.start_bic = self.bic()

    def propose(self, step: str, edges: Deletions) -> bool:
        """Remove the edges if the gates allow it. Returns whether they are gone."""
        deleted = {**self.state.deleted, **edges}
        if not self._options.do_legality_gating:
            self.state = self.state._replace(deleted=deleted)
            self._record(step, edges, "accepted", "not gated")
        elif frozenset(deleted) not in self._refused and not self._judge(step, edges, deleted):
            self._refused.add(frozenset(deleted))
        return len(self.state.deleted) == len(deleted)

    def bic(self) -> float | None:
        """The BIC of the current MAG, if the score check could fit all of it."""
        districts = self.state.districts.values()
        if self._likelihood is None or any(district.failure for district in districts):
            return None
        return self._likelihood.bic(districts, self._options.score_check_penalty_discount)

    def marks(self) -> Marks:
        """The current marks, which in an ungated run are worked out now and may be illegal."""
        gated = self._options.do_legality_gating
        return self.state.pag if gated else self.orienter.orient(self.state.deleted)

    def repair(self) -> None:
        """End an ungated run with a legal PAG. A gated run has one already."""
        if self._options.do_legality_gating:
            return
        deleted = self.state.deleted
        pag, mag, joined = self.orienter.repaired(deleted)
        for pair in joined:
            edges = self._named({pair: deleted.get(pair) or Sepset((), 0.0)})
            self._log(Removal("repair", edges, "restored", "without it there is no legal PAG"))
        kept = {pair: sepset for pair, sepset in deleted.items() if pair not in joined}
        self.state = State(kept, pag, *self.orienter.annotated(pag), self._fit(mag))

    def _judge(self, step: str, edges: Deletions, deleted: Deletions) -> bool:
        pag = self.orienter.orient(deleted)
        mag, fault = certify(pag, self.orienter.rules._replace(forbidden=None, required=None))
        if fault:
            return self._record(step, edges, "illegal", fault.text(self.names))
        shown, conflicts = self.orienter.annotated(pag)
        for a, b in sorted(conflicts - self.state.conflicts):
            reason = f"it contradicts what is known of {self.names[a]} --> {self.names[b]}"
            return self._record(step, edges, "knowledge", reason)
        districts = self._fit(mag)
        change, failure = self._score_check(districts)
        reason = "legal" if failure is None else f"legal, and no score check: {failure}"
        if change is not None:
            reason = f"legal, and the BIC changes by {change:+.2f}"
            if change < 0:
                return self._record(step, edges, "score", reason, change)
        self.state = State(deleted, pag, shown, conflicts, districts)
        return self._record(step, edges, "accepted", reason, change, failure)

    def _fit(self, mag: Marks) -> Districts:
        return {} if self._likelihood is None else self._likelihood.districts(mag)

    def _score_check(self, districts: Districts) -> tuple[float | None, str | None]:
        """The change in BIC, or why it could not be computed. Neither if the check is off."""
        if self._likelihood is None:
            return None, "there is no covariance matrix" if self._options.use_score_check else None
        discount = self._options.score_check_penalty_discount
        try:
            return self._likelihood.bic_change(self.state.districts, districts, discount), None
        except FitError as error:
            return None, str(error)

    def _record(
        self,
        step: str,
        edges: Deletions,
        outcome: str,
        reason: str,
        change: float | None = None,
        failure: str | None = None,
    ) -> bool:
        self._log(Removal(step, self._named(edges), outcome, reason, change, failure))
        return outcome == "accepted"

    def _named(self, edges: Deletions) -> dict[tuple[str, str], tuple[str, ...]]:
        named = {}
        for pair, sepset in edges.items():
            x, y = by_name(self.names[end] for end in pair)
            named[x, y] = tuple(by_name(self.names[node] for node in sepset.nodes))
        return named

    def _log(self, removal: Removal) -> None:
        self.removals.append(removal)
        if self._options.verbose:
            say(str(removal))
