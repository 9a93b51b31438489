"""The adaptive score applied to data, and what it can say about one family."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.data.formulas import Formula
from bayesnet.data.variables import Variable
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.choosing import memo_keys
from bayesnet.scores.adaptive.coding import Names, Numbers
from bayesnet.scores.adaptive.forms.dispatch import FITTING, fit_chosen_form, fit_form
from bayesnet.scores.adaptive.outcomes import Binned, Margin
from bayesnet.scores.adaptive.posterior import (
    FITTED,
    GIVEN_SCALE,
    Design,
    Hurdle,
    Logit,
    Measurement,
    Rows,
    Spreading,
    Table,
    Term,
    by_level,
    fit_coefficients,
    standard_fit,
)
from bayesnet.scores.adaptive.solving import solutions
from bayesnet.scores.base import FittedScore
from bayesnet.scores.categorical import counting
from bayesnet.scores.categorical.posterior import DirichletTable
from bayesnet.scores.engine.cache import cache_entries, new_cache
from bayesnet.scores.engine.packing import PackedScore
from bayesnet.scores.engine.subsets import weigh_families
from bayesnet.scores.posterior import FamilyPosterior, Mixture
from bayesnet.scores.relations import (
    Relation,
    covariance,
    partial_correlations,
    sign_of,
    strength_of,
)

# The precision of a logit's slopes, for a balanced yes/no parent. The score's is slight, since it
# counts parameters instead; draws need more, or a parent that separates the classes has no sign.
_SCORE_RIDGE, _POSTERIOR_RIDGE = 0.003, 0.06
# Once a relation is known to bend, estimates take every term that predicts better, as by AIC.
# With only those that the score is sure of, intervals would be narrow and off.
_CURVE_PRICE = 1.0
_JUDGING, _CLEARLY = 4, 1.2  # columns tried, and the factor by which a hurdle must gain more
_MEMO_FACTOR = 16  # a family takes up to six entries, and losing one can cost a fit
_TRIAL_ENTRIES = 2**14
# For each row. In a table of all families, each shares most of its passes with smaller ones.
_PASS_MICROSECONDS = 1.5e-5


@dataclass(eq=False, repr=False, kw_only=True)
class AdaptiveFit(FittedScore):
    """Its memo holds the scores of families, and the weights of their best forms."""

    extrapolates = False

    variables: tuple[Variable, ...]
    codings: list[Names | Numbers]

    def packed(self) -> PackedScore:
        packed, address = super().packed(), FITTING.address(fit_chosen_form)
        packed.tally[f.ADDRESS - f.OWN_TALLY] = 0 if callable(address) else address
        packed.tally[f.PASSES - f.OWN_TALLY] = 0
        packed.work[f.RIDGE], packed.work[f.PRICE] = _SCORE_RIDGE, 0.0
        return packed

    def large_fit_microseconds(self, enough: float) -> float:
        """It varies a thousandfold with how dense and curved the data are, so some are tried.

        They get a memo of their own, as the answer must not depend on what was scored before.
        """
        size, total = len(self.names), 0.0
        packed = self.packed()._replace(memo=new_cache(memo_keys(size), _TRIAL_ENTRIES))
        cache = new_cache(size, _TRIAL_ENTRIES)
        scorer = self.scorer(cache, np.zeros(size), np.empty((0, 0)), packed)
        for node in range(size):
            parents = (node + 1 + np.arange(size // 2, dtype=np.int16)) % size
            weigh_families(scorer, node, parents[None], np.empty(1))
            total = _PASS_MICROSECONDS * self.ints[f.LENGTH] * packed.tally[f.PASSES - f.OWN_TALLY]
            if total > enough * size:
                break
        return float(total / size)

    def _posterior(self, node: int, parents: Sequence[int]) -> FamilyPosterior:
        weights = self._weigh_forms(node, parents)
        if weights.max() == -math.inf:
            return self._regardless(node, parents)
        return Mixture(weights, partial(self._in_form, node, parents))

    def relations(self, node: int, parents: Sequence[int]) -> list[Relation]:
        form = int(self._weigh_forms(node, parents).argmax())
        packed = self._fitted(node, parents, form)
        mean, spread = (self._terms(packed, parents, x) for x in (False, True))
        n, correlations = self._real(node, f.N), self._partial_correlations(node, parents)
        relations = []
        for position, gain in enumerate(self.gains(node, parents)):
            parent = parents[position]
            size = self.codings[node].lead * self.codings[parent].lead
            strength = strength_of(gain + f.block_cost(n, size), n)
            sign = sign_of(correlations[position], strength) if size == 1 else 0.0
            shape = _shape(position, self.codings[parent], form, mean, spread, sign != 0)
            relations.append(Relation(strength, sign, shape))
        return relations

    def level_scales(self) -> None:
        """Let no fitted scale lose to the given one for the column alone.

        Its slopes are rough, which says nothing of how well it suits a regression.
        """
        for node in np.flatnonzero(self._wholes[:, f.GIVEN] != self._wholes[:, f.FIRST]).tolist():
            lead, given = self._weigh_forms(node, ())[[f.ON_LEAD, f.ON_GIVEN]]
            if given > lead:
                self.reals[self.ints[f.REALS] + node * f.REAL_COLUMNS + f.LEAD_JACOBIAN] += (
                    given - lead
                )

    def judge_floors(self) -> None:
        """Tell extra zeros from a detection limit, by a hurdle on the closest other columns."""
        floors, firsts = self._wholes[:, f.FLOORED], self._wholes[:, f.FIRST]
        limited = np.flatnonzero(floors == f.AT_A_LIMIT).tolist()
        leads = self._features[firsts] if limited else np.empty(0)
        for node in limited:
            closeness = np.abs(leads @ (leads[node] * self._weights(node)))
            others = [x for x in np.argsort(-closeness)[:_JUDGING].tolist() if x != node]
            weights = [self._weigh_forms(node, [x]) for x in others]
            if any(x[f.HURDLE] > _CLEARLY * max(x[f.CUMULATIVE], 0) + 3 for x in weights):
                floors[node] = f.COUNTED
        # Moments cannot stand in for a hurdle.
        places = self.ints[f.REALS] + np.flatnonzero(floors == f.COUNTED) * f.REAL_COLUMNS
        self.reals[places + f.SPREAD] = 0.0

    def solve_formulas(self, formulas: list[Formula]) -> None:
        """Fix the scores of the families that hold a formula. Call it last: it scores others."""
        if not formulas:
            return
        counts = np.array([self._real(node, f.N) for node in range(len(self.names))])
        leads = self._features[self._wholes[:, f.FIRST]]
        table = solutions(formulas, lambda x, y: self._locals(x, [sorted(y)])[0], counts, leads)
        self.reals[self.ints[f.SOLUTIONS] :][: table.size] = table.ravel()
        self.ints[f.SOLUTION_COUNT] = len(table)
        del self._cache  # it holds those families as they were

    def _new_memo(self) -> Ints:
        size = len(self.names)
        return new_cache(memo_keys(size), min(_MEMO_FACTOR * cache_entries(size), 2**23))

    def _weigh_forms(self, node: int, parents: Sequence[int]) -> Floats:
        if not self._real(node, f.N):
            return np.full(f.FORMS, -math.inf)
        packed, listed = self._scratch(_SCORE_RIDGE), np.array(parents, np.int16)
        return np.array([fit_form(packed, node, listed, len(listed), x) for x in range(f.FORMS)])

    def _fitted(
        self, node: int, parents: Sequence[int], form: int, price: float = 0.0
    ) -> PackedScore:
        packed = self._scratch(_POSTERIOR_RIDGE)
        packed.work[f.PRICE] = price
        fit_form(packed, node, np.array(parents, np.int16), len(parents), form)
        return packed

    def _scratch(self, ridge: float) -> PackedScore:
        packed = self.packed()
        packed.work[f.RIDGE] = ridge
        packed.tally[-f.OWN_TALLY :][[f.TERM_COUNT, f.SPREAD_COUNT, f.NOISE_BINS]] = 0
        return packed

    def _in_form(self, node: int, parents: Sequence[int], form: int) -> FamilyPosterior:
        if form == f.HURDLE:
            parts = self._logit(node, parents, f.LEAVING), self._logit(node, parents, f.ABOVE)
            return Hurdle(*parts, self._spreading(node, False))
        if form in (f.CUMULATIVE, f.MULTINOMIAL):
            return self._logit(node, parents, form)
        packed, coding = self._estimated(node, parents, form), self.codings[node]
        codings, own = [self.codings[x] for x in parents], packed.tally[-f.OWN_TALLY :]
        if form == f.TABLE:
            return self._table(node, parents, packed.work[f.CONCENTRATION])
        design = Design(codings, self._terms(packed, parents, False))
        assert isinstance(coding, Numbers)
        given = form == f.ON_GIVEN and len(coding.scales) > 1
        response = self._features[self._wholes[node, f.GIVEN if given else f.FIRST]]
        mean, pairs = self._features[_pairs(own, False)].prod(axis=1), _pairs(own, True)
        fitted = standard_fit(fit_coefficients(packed.work, len(mean)), mean)
        spread = np.where(pairs[..., None] == f.FITTED, fitted, self._features[pairs]).prod(axis=1)
        return Measurement(
            (design, Design(codings, self._terms(packed, parents, True))),
            Rows(mean, spread, response, self._weights(node)),
            coding.scales[1] if given else coding.lead_scale,
            self.variables[node].kind == "count", packed.work, int(own[f.NOISE_BINS]),
        )  # fmt: skip

    def _estimated(self, node: int, parents: Sequence[int], form: int) -> PackedScore:
        packed = self._fitted(node, parents, form)
        linear = 1 + self._wholes[list(parents), f.LEAD].sum()
        if packed.tally[f.TERM_COUNT - f.OWN_TALLY] > linear:
            return self._fitted(node, parents, form, _CURVE_PRICE)
        return packed

    def _logit(self, node: int, parents: Sequence[int], form: int) -> Logit:
        packed, classes = self._estimated(node, parents, form), int(self._wholes[node, f.CLASSES])
        design = Design([self.codings[x] for x in parents], self._terms(packed, parents, False))
        classes = {f.LEAVING: 2, f.ABOVE: classes - 1}.get(form, classes)
        spreading = self._spreading(node, False)
        return Logit(design, classes, form != f.MULTINOMIAL, spreading, packed.work)

    def _regardless(self, node: int, parents: Sequence[int]) -> FamilyPosterior:
        """For a family that no form can fit: the child's distribution by itself."""
        coding = self.codings[node]
        if isinstance(coding, Names) or coding.cuts is not None:
            return self._table(node, (), 1.0)
        response = self._features[self._wholes[node, f.FIRST]]
        design, ones = Design([self.codings[x] for x in parents], [()]), self._features[:1]
        return Measurement(
            (design, design), Rows(ones, ones, response, self._weights(node)),
            coding.lead_scale, self.variables[node].kind == "count",
            np.ones(f.NOISE), 0,
        )  # fmt: skip

    def _table(self, node: int, parents: Sequence[int], concentration: float) -> Table:
        ints, size, members = self.ints, len(self.names), [node, *parents]
        codes = ints[ints[counting.CODES] :].view(np.uint16)[: size * ints[counting.ROWS]]
        codes = codes.reshape(size, -1)[members, : ints[f.LENGTH]]
        levels, weights = ints[ints[counting.LEVELS] :][members], self._weights(node)
        masses = np.bincount(codes[0], weights, levels[0]) + 0.1
        table = DirichletTable(codes, levels, weights, concentration * masses / masses.sum())
        return Table(table, [self.codings[x] for x in parents], self._spreading(node, True))

    def _spreading(self, node: int, counted: bool) -> Spreading:
        """For a logit's classes or, if `counted`, a table's codes."""
        coding, variable = self.codings[node], self.variables[node]
        if variable.levels:
            levels = np.arange(len(variable.levels), dtype=float)
            return by_level(coding, coding.codes(levels) if counted else coding.classes(levels))
        if node not in self._margins:
            assert isinstance(coding, Numbers)
            self._margins[node] = Margin.of(coding, variable.kind == "count")
        return partial(Binned, margin=self._margins[node])

    def _terms(self, packed: PackedScore, parents: Sequence[int], spread: bool) -> list[Term]:
        factors = {f.FITTED: FITTED}
        for position, (first, count, given) in enumerate(
            self._wholes[list(parents)][:, [f.FIRST, f.COUNT, f.GIVEN]].tolist()
        ):
            factors[given] = position, GIVEN_SCALE
            factors |= {first + offset: (position, offset) for offset in range(count)}
        pairs = _pairs(packed.tally[-f.OWN_TALLY :], spread).tolist()
        return [tuple(factors[number] for number in pair if number) for pair in pairs]

    def _partial_correlations(self, node: int, parents: Sequence[int]) -> Floats:
        """Of the child's first feature with each parent's, given the other lead features."""
        firsts, leads = self._wholes[list(parents)][:, [f.FIRST, f.LEAD]].T
        rows = [x + i for x, lead in zip(firsts, leads, strict=True) for i in range(lead)]
        features = self._features[[*rows, self._wholes[node, f.FIRST]]]
        found = partial_correlations(covariance(features, self._weights(node)))
        signs = [self.codings[x].direction * self.codings[node].direction for x in parents]
        return signs * found[leads.cumsum() - leads]

    def _real(self, node: int, column: int) -> float:
        return float(self.reals[self.ints[f.REALS] + node * f.REAL_COLUMNS + column])

    def _weights(self, node: int) -> Floats:
        rows = self.ints[f.LENGTH]
        return self.reals[self.ints[f.WEIGHTS] + self._wholes[node, f.GROUP] * rows :][:rows]

    @cached_property
    def _wholes(self) -> Ints:
        size = len(self.names)
        return self.ints[self.ints[f.WHOLES] :][: size * f.WHOLE_COLUMNS].reshape(size, -1)

    @cached_property
    def _features(self) -> Floats:
        rows = self.ints[f.LENGTH]
        rest = self.reals[self.ints[f.FEATURES] :]
        return rest[: len(rest) // rows * rows].reshape(-1, rows)

    @cached_property
    def _margins(self) -> dict[int, Margin]:
        return {}


def _pairs(own: Ints, spread: bool) -> Ints:
    start, count = (f.SPREAD_TERMS, f.SPREAD_COUNT) if spread else (f.TERMS, f.TERM_COUNT)
    return own[start:][: 2 * own[count]].reshape(-1, 2)


def _shape(
    position: int,
    coding: Names | Numbers,
    form: int,
    mean: list[Term],
    spread: list[Term],
    straight: bool,
) -> str:
    """A word for how the parent at `position` acts."""
    if form == f.TABLE:
        return "table"
    own = [term for term in mean if any(at == position for at, _ in term)]
    if any(len(term) > 1 for term in own):
        return "interacting"
    if len(own) > coding.lead:
        return "curved"
    if not straight and any(term[0][0] == position for term in spread if term):
        return "spread"
    return "linear"
