"""Bfci and BfciScoreCheck: a PAG from BOSS's DAG, by removing the edges that tests can separate."""

import warnings
from dataclasses import fields, replace
from typing import Any

import numpy as np

from bayesnet._utils.clock import Clock, OutOfTime
from bayesnet._utils.name_lists import listing
from bayesnet.data.covariance import Covariance
from bayesnet.graphs.ancestral.orientation import Rules
from bayesnet.graphs.ancestry import path_text
from bayesnet.scores.ancestral.ricf import MagLikelihood
from bayesnet.search.bfci.options import BfciOptions
from bayesnet.search.bfci.orient import Orienter
from bayesnet.search.bfci.passes import Passes
from bayesnet.search.bfci.result import BfciResult
from bayesnet.search.bfci.start import binding, start_search
from bayesnet.search.bfci.trials import Trials
from bayesnet.search.inputs import DEFAULT_ALPHA, Study, load_study
from bayesnet.search.sepsets import SepsetSearch


def bfci(
    data: Any,
    score: Any = None,
    *,
    alpha: float = DEFAULT_ALPHA,
    test: Any = None,
    prior: Any = None,
    knowledge: Any = None,
    seed: int | None = None,
    depth: int | None = None,
    use_max_p: bool = False,
    use_possible_dsep: bool = True,
    max_possible_dsep_path_length: int | None = None,
    do_legality_gating: bool = True,
    complete_rule_set_used: bool = True,
    exclude_selection_bias: bool = False,
    max_discriminating_path_length: int | None = None,
    lv_heuristic_only: bool = False,
    use_score_check: bool = False,
    score_check_penalty_discount: float = 1.0,
    covariance_matrix: Covariance | None = None,
    num_starts: int = 1,
    boss_use_bes: bool = False,
    boss_kicks: int = 1,
    max_parents: int | None = None,
    num_threads: int = 1,
    parallelized: bool = False,
    time_limit: float | None = 600,
    progress: bool = True,
    verbose: bool = False,
    categorical: Any = None,
    weights: Any = None,
    weight_kind: str | None = None,
    lags: int | None = None,
    missing: str = "error",
    transform: bool | None = None,
) -> BfciResult:
    """Estimate a PAG, allowing for unmeasured confounders and selection.

    The search starts from the PAG of BOSS's DAG, and removes an edge if a test separates its ends
    and the graph that remains is a legal PAG. The result depends on the data, the options and
    `seed` alone: not on the names or order of the columns, or on the number of threads.

    Parameters
    ----------
    data : DataFrame, 2-D array, path, Covariance or SeparationOracle
    score : score or str, optional
        For BOSS. By default BGe for continuous data, BDeu for categories and MixedBIC for both.
    alpha : float
        The level of the default test.
    test : a test or its name, optional
        By default `FisherZ` for continuous data, `GSquared` for categories, and the score for both.
    prior : {"fair", "uniform"} or a prior object, optional
        For BOSS. A score that was given stands alone, as in Tetrad. The default score gets "fair",
        so that the search starts from the model that `bayesnet.sample` averages over.
    knowledge : Knowledge or path, optional
        A forbidden edge does not rule out confounding.
    seed : int, optional
        For BOSS. None is the same as 0.
    depth : int, optional
        The largest conditioning set. By default 4 in the Possible-D-SEP pass, and otherwise no
        limit, except at a variable with more than 20 neighbours, which is reported.
    use_max_p : bool
        Take the strongest sepset of any size, not the strongest of the smallest size.
    use_possible_dsep : bool
        Also seek sepsets beyond the neighbours.
    max_possible_dsep_path_length : int, optional
        How many edges beyond.
    do_legality_gating : bool
        If false, remove every separable edge, and repair the graph at the end.
    complete_rule_set_used : bool
        If false, orient by R1 to R4 only, which leaves some tails as circles.
    exclude_selection_bias : bool
        Allow no undirected edge. A forbidden edge then puts an arrowhead at its source.
    max_discriminating_path_length : int, optional
        In edges. A longer path is decided only if the start DAG decides it.
    lv_heuristic_only : bool
        Return the PAG of BOSS's DAG.
    use_score_check : bool
        Also refuse a removal that lowers the BIC of the MAG. See `bfci_score_check`.
    score_check_penalty_discount : float
        Multiplies the penalty of that BIC.
    covariance_matrix : Covariance, optional
        For that BIC. By default the covariance of `data`, if all columns are continuous.
    num_starts, boss_use_bes, boss_kicks, max_parents
        `restarts`, `bes`, `kicks` and `max_parents` of `boss`.
    num_threads : int
        For BOSS's restarts and, if `parallelized`, for the tests.
    parallelized : bool
        Run the tests in threads: `num_threads` of them or, if that is 1, one per core.
    time_limit : float or None
        Seconds, not counting compilation, after which the current legal PAG is returned with a
        warning, as it is on Ctrl-C.
    progress : bool
        Whether to show the progress. Notes on how the data were read always go to standard error.
    verbose : bool
        Whether to print each proposed removal to standard error.
    categorical, weights, weight_kind
        As in `bayesnet.sample`.
    lags : 0, optional
        Declares the rows independent. Otherwise they count for what they are found to be worth.
    missing : {"error", "drop"}
    transform : bool, optional
        Whether to transform skewed columns. By default, only under the default score and test.

    Returns
    -------
    BfciResult
        A `MixedGraph` with ``removals``, ``removal_table()``, ``start``, ``bic``, ``stop_reason``,
        ``notes`` and ``settings``.

    Raises
    ------
    ValueError
        If the data, the knowledge or an option cannot be used.

    Examples
    --------
    >>> dag = nx.DiGraph([("a", "b"), ("u", "b"), ("u", "c"), ("d", "c")])
    >>> bfci(bn.SeparationOracle(dag, latent=["u"])).edge_strings()
    ['a o-> b', 'b <-> c', 'd o-> c']
    """
    if prior is None:
        prior = "fair" if score is None else "uniform"
    given = locals()
    options = BfciOptions(**{field.name: given[field.name] for field in fields(BfciOptions)})
    clock = Clock(time_limit)
    study = load_study(
        data, score, test, alpha, knowledge,
        categorical=categorical, weights=weights, missing=missing, transform=transform,
        weight_kind=weight_kind, lags=lags,
    )  # fmt: skip
    if study.score is not None:
        note = f"Score: {study.score.name}, with the prior {prior!r}."
        study = replace(study, choices=(*study.choices, note))
    search = SepsetSearch(study.test, options.depth, use_max_p, clock)
    likelihood = _likelihood(study, options, covariance_matrix)
    trials, stop_reason = _search(study, options, search, likelihood, progress)
    cautions = search.shortfall() + _cautions(trials, stop_reason, options)
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    return BfciResult(study, options, trials, stop_reason, cautions)


def bfci_score_check(data: Any, score: Any = None, **options: Any) -> BfciResult:
    """`bfci`, refusing any removal that lowers the BIC of the MAG, as fitted by `ricf`.

    Where the change cannot be computed (categorical data, new undirected edges, a failed fit),
    legality alone decides. Each such case is in the result's ``removals``, and there is a warning.

    The parameters and the result are those of `bfci`.
    """
    return bfci(data, score, **{"use_score_check": True, **options})


def _search(
    study: Study,
    options: BfciOptions,
    search: SepsetSearch,
    likelihood: MagLikelihood | None,
    progress: bool,
) -> tuple[Trials, str]:
    known = (study.forbidden, study.required) if study.knowledge else (None, None)
    rules = Rules(options.complete_rule_set_used, not options.exclude_selection_bias, *known)
    barred = binding(study.forbidden, study.required)
    with study.progress(progress, search.clock) as show:
        find_start = start_search(study, options, search.clock, show)
        while True:
            dag = find_start(barred)
            orienter = Orienter(dag, rules, search, options.max_discriminating_path_length)
            trials = Trials(study.names, orienter, options, likelihood)
            passes = Passes(trials, search, options, study.required, show)
            stop_reason = _thin(passes, trials, options, search.clock)
            # An edge let in to stand for confounding has turned out to be no such thing.
            causal = [p for p in trials.state.conflicts if study.forbidden[p] and not barred[p]]
            if not causal or stop_reason != "finished":
                return trials, stop_reason
            barred[tuple(np.transpose(causal))] = True


def _thin(passes: Passes, trials: Trials, options: BfciOptions, clock: Clock) -> str:
    """Run the passes, and say why they stopped. `trials` then holds a legal PAG."""
    try:
        if not options.lv_heuristic_only:
            passes.run()
        # BOSS and the orientation rules cut their work short without a word when time is up.
        clock.check()
        return "finished"
    except (OutOfTime, KeyboardInterrupt) as stop:
        clock.limit = 0
        trials.repair()
        return "time_limit" if isinstance(stop, OutOfTime) else "interrupted"


def _likelihood(study: Study, options: BfciOptions, covariance: Any) -> MagLikelihood | None:
    checked = options.use_score_check and options.do_legality_gating
    if covariance is None:
        usable = checked and study.dataset is not None and study.dataset.continuous.all()
        return MagLikelihood.of(study.dataset, study.names) if usable else None
    if not isinstance(covariance, Covariance):
        raise ValueError("covariance_matrix must be a Covariance(matrix, n).")
    if not checked:
        raise ValueError("covariance_matrix is only for the score check, which is off.")
    return MagLikelihood.of(covariance, study.names)


def _cautions(trials: Trials, stop_reason: str, options: BfciOptions) -> list[str]:
    cautions = []
    if stop_reason != "finished":
        late = stop_reason == "time_limit"
        event = f"reached its time_limit of {options.time_limit:g} s" if late else "was interrupted"
        cautions.append(f"The search {event}. The PAG is legal, but it is not the final one.")
    if failures := [
        each.score_check_failure for each in trials.removals if each.score_check_failure
    ]:
        cautions.append(
            f"The score check could not be computed for {len(failures)} of the proposed removals "
            f"({failures[0]}), so legality alone decided them."
        )
    if conflicts := sorted(trials.state.conflicts):
        edges = listing(path_text(trials.names, pair) for pair in conflicts)
        cautions.append(f"The PAG does not agree with what the knowledge says of {edges}.")
    return cautions
