"""`sample`: from the user's arguments to a result."""

import gc
import os
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Any, cast

import numpy as np

from bayesnet._jit.compiling import announce_compilation
from bayesnet._utils.option_names import OptionError
from bayesnet._utils.parallel import threads
from bayesnet._utils.safe_files import check_writable
from bayesnet._utils.terminal import say
from bayesnet._utils.validation import check_flag, check_number
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.schema import Result, settings_of
from bayesnet.posterior.settings import Settings
from bayesnet.posterior.storage import check_replaceable
from bayesnet.queries.kept_data import KEPT, packed_data, with_data
from bayesnet.queries.run_data import opened
from bayesnet.samplers.exact.cost import is_quick
from bayesnet.samplers.options import SamplerOptions
from bayesnet.samplers.problem import Problem, build_problem
from bayesnet.samplers.registry import method_class
from bayesnet.samplers.run.confirmation import Confirmation
from bayesnet.samplers.run.driver import Run
from bayesnet.samplers.run.pooling import add_copies, has_few_copies, wants_copies
from bayesnet.samplers.run.progress import Progress
from bayesnet.samplers.run.recording import FINISHED, record, save_run
from bayesnet.samplers.run.resuming import (
    continue_from,
    data_as_saved,
    model_as_saved,
    open_earlier,
)
from bayesnet.samplers.run.supervision import Supervisor
from bayesnet.samplers.run.workers import check_sendable


def sample(
    data: Any,
    score: Any = None,
    *,
    prior: Any = None,
    max_parents: int | None = None,
    confounders: bool | float = False,
    method: str | None = None,
    order_prior: bool = False,
    chains: int = 4,
    draws: int = 1000,
    precision: float = 0.02,
    sweeps: int | None = None,
    time_limit: float | None = 600,
    seed: int | None = None,
    cores: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    types: Any = None,
    categorical: Any = None,
    knowledge: Any = None,
    interventions: Any = None,
    weights: Any = None,
    weight_kind: str | None = None,
    lags: int | str | None = None,
    time: str | None = None,
    groups: str | Sequence[str] | None = None,
    missing: str = "impute",
    imputations: int | None = None,
    transform: bool | None = None,
    replicas: int | None = None,
    candidates: int | None = None,
    moves: Sequence[str] | None = None,
    start: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float = 60,
    resume: Any = None,
    keep_data: bool = False,
) -> Result:
    """Sample the posterior over DAGs until the chains converge or time runs out.

    On few variables the draws are exact, or are checked against exact sums. Ctrl-C returns any
    draws so far. Notes on how the data were read go to standard error.

    Parameters
    ----------
    data : DataFrame, 2-D array, path or Covariance
    score : score object, name or function, optional
        By default `Adaptive`, or BGe for a covariance.
    prior : "fair", "uniform" or EdgePenalty, optional
        By default "fair", except under a score that brings its own.
    max_parents : int, optional
        By default as many as the data can support.
    confounders : bool or float
        Allow for hidden common causes: the draws are then MAGs. A number is the prior's rho, for
        which True means 0.5. Each bidirected edge multiplies the prior by rho / (p - 1).
    method : "order", "structure" or "exact", optional
        By default "exact" where that is quick and no option asks for chains, and else "order".
    order_prior : bool
        Use Friedman and Koller's prior, which weighs a DAG by its number of orders.
    chains, draws : int
        The number of chains, and of evenly spaced draws kept from each.
    precision : float
        The largest Monte Carlo standard error allowed on an edge.
    sweeps : int, optional
        A fixed length for each chain, in place of the stopping rule. Warm-up adds about a fifth.
    time_limit : float or None
        In seconds, not counting compilation.
    seed : int, optional
        Gives the same draws on any number of cores. One is drawn and stored if it is left out.
    cores : int, optional
        The number of threads; by default one for each available core.
    executor : concurrent.futures.Executor, optional
        Runs the chains in place of the threads.
    progress : bool
        Show a progress bar or, in a log, a line each half minute.
    types : mapping, optional
        The kinds of some columns: "continuous", "ordinal", "count" or "nominal". A list of levels,
        from low to high, makes a column ordinal.
    categorical : list or mapping, optional
        The columns to take as categories, in place of the automatic choice.
    knowledge : Knowledge or path, optional
    interventions : column name or boolean frame, optional
        Each row's targets.
    weights : column name or array, optional
        Counts of observations, or sampling weights, whose scale does not matter.
    weight_kind : "counts" or "sampling", optional
        By default they are counts if they can be: whole numbers, on rows that could recur.
    lags : int or "auto", optional
        Allow edges from up to so many steps before. 0 declares the rows independent. By default
        the graph is that of one row, and rows that resemble each other count for less.
    time : column name, optional
        Numbers or dates, which order the rows and reveal gaps. With this or with lags, trends and
        seasons are allowed for.
    groups : column name or list of them, optional
        Subjects, sites or batches, in each of which every variable has its own level. No lag
        crosses from one to another.
    missing : "impute", "drop" or "error"
    imputations : int, optional
        How many completed data sets to average over. By default at least 10, and as many more as
        `precision` needs. `draws` is rounded up to a multiple, and to 4 for each that is added.
    transform : bool, optional
        Transform skewed columns where that fits better, for a score that takes them as they are.
    replicas : int, optional
        For "order": the number of temperatures in each chain; 1 turns tempering off.
    candidates : int, optional
        For "order": the most parents to tabulate for a node. It affects speed alone.
    moves : sequence of "edge", "reversal" and "blanket", optional
        For "structure": by default all three.
    start : networkx.DiGraph, or one for each chain, optional
        For "structure".
    checkpoint : path, optional
        Save the run here every `checkpoint_every` seconds, and when it ends. A file that holds a
        run that was cut short is replaced only by its continuation.
    resume : result or path, optional
        Continue this run. Data and options must be the same, except those that say when to stop.
        The method, score, prior, parent limit and the columns' types and transforms are the run's.
    keep_data : bool
        Store every column of the table in the result, so that queries need not be given it again.

    Returns
    -------
    arviz.InferenceData or xarray.DataTree
        Whichever the installed ArviZ works on.

    Raises
    ------
    ValueError
        For bad data or options, before sampling starts.

    Examples
    --------
    >>> idata = bn.sample(bn.example_data(), seed=1)
    >>> bn.edge_table(idata)
    """
    earlier, seed = open_earlier(resume, seed)
    saved = None if earlier is None else settings_of(earlier)["method"]
    # Options for a default that turns out exact are still judged as those of chains.
    usual = "structure" if saved == "structure" else "order"
    options = SamplerOptions(
        method=usual if method is None else method,
        confounders=confounders,
        order_prior=order_prior,
        chains=chains,
        draws=draws,
        precision=precision,
        sweeps=sweeps,
        time_limit=time_limit,
        imputations=imputations,
        replicas=replicas,
        candidates=candidates,
        moves=moves,
        start=start,
    )
    check_number("checkpoint_every", checkpoint_every, 0)
    check_flag("progress", progress)
    check_flag("keep_data", keep_data)
    check_flag("transform", False if transform is None else transform)
    if executor is not None and not hasattr(executor, "submit"):
        raise OptionError("executor", f"must be a concurrent.futures.Executor, not {executor!r}.")
    if checkpoint is not None:
        if not isinstance(checkpoint, str | os.PathLike):
            raise OptionError("checkpoint", f"must be a path, not {checkpoint!r}.")
        check_writable(checkpoint, keep=(data, knowledge))
    reading = {
        "types": types,
        "categorical": categorical,
        "interventions": interventions,
        "weights": weights,
        "weight_kind": weight_kind,
        "lags": lags,
        "time": time,
        "groups": groups,
        "missing": missing,
        "transform": transform,
    }
    model = {"score": score, "prior": prior, "max_parents": max_parents}
    if checkpoint is not None:
        check_replaceable(checkpoint, earlier)
    _, chain_seed, witness_seed = np.random.SeedSequence(seed).spawn(3)  # the first imputes
    with (
        threads(cores) as mapper,
        announce_compilation(say) as compilation,
        nullcontext() if mapper is map else method_class(options.graph, options.method).compiling(),
    ):
        clock = Supervisor(time_limit, compilation)
        keeping = keep_data or (earlier is not None and KEPT in earlier)
        kept = packed_data(opened(data, time, groups), interventions, weights) if keeping else None
        if earlier is not None:
            data, model = data_as_saved(earlier, data, reading), model_as_saved(earlier, model)
        problem = build_problem(
            data,
            **model,
            **reading,
            knowledge=knowledge,
            mags=options.graph == "mag",
            imputations=_first_imputations(options, earlier),
            seed=seed,
            stop=clock.expired,
            mapper=mapper,
            adding=options.adds_imputations and earlier is None,
        )
        options.check_size(problem.targets[0].size)
        if method is None and (saved == "exact" if saved else _suits_exact_draws(problem, options)):
            options = replace(options, method="exact")
        kind, copies = method_class(options.graph, options.method), len(problem.targets)
        run = Run(
            [kind.build(x, options, copies) for x in problem.targets], options, mapper, executor
        )
        run.resumable = not problem.cut_short
        settings = cast(Settings, problem.describe() | options.describe() | {"seed": seed})
        if copies > 1 and imputations is None:
            settings["first_imputations"] = copies
        if executor is not None and settings["score"]["name"] == "custom":
            check_sendable(problem.targets[0], executor)
        with (
            closing(Progress(progress, clock)) as bar,
            clock.catching_interrupt(run),
            clock.halting(run),
        ):
            if earlier is None:
                run.start(chain_seed, lambda: clock.reason_to_stop() is not None)
            if earlier is None or continue_from(
                earlier, run, settings, chain_seed, problem.cut_short
            ):
                check = Confirmation(run, witness_seed, mapper, clock.reason_to_stop)
                result = _sample(
                    run, problem, settings, check, clock, bar, checkpoint, checkpoint_every, kept
                )
            else:
                result = earlier if kept is None else with_data(earlier, kept)
                if checkpoint is not None:
                    save_run(result, checkpoint, last=True)
    Sample.of(result, mags=True, lags=True)  # warns if it has not converged or a limit binds
    return result


def _suits_exact_draws(problem: Problem, options: SamplerOptions) -> bool:
    """Chains would be checked against the sums anyway. Each imputation would need its own."""
    for_chains = options.sweeps or options.replicas or options.candidates or options.confounders
    unknown_cost = problem.score.name == "custom"
    if for_chains or unknown_cost or problem.dataset.incomplete:
        return False
    return is_quick(problem.targets[0], options.order_prior, options.time_limit)


def _first_imputations(options: SamplerOptions, earlier: Result | None) -> int | None:
    """A run goes on with as many imputations as it began with."""
    if earlier is None or options.imputations:
        return options.imputations
    return settings_of(earlier).get("first_imputations")


def _sample(
    run: Run,
    problem: Problem,
    settings: Settings,
    check: Confirmation,
    clock: Supervisor,
    bar: Progress,
    path: Any,
    every: float,
    kept: Any,
) -> Result:
    """Run to the end, saving to `path` on the way."""
    reason = "checkpoint"
    while reason == "checkpoint":
        clock.pause_after(None if path is None else every)
        try:
            reason = run.proceed(
                lambda: check.reason_to_give_up() or clock.reason_to_pause(), bar.update
            )
        except (KeyboardInterrupt, BrokenExecutor):
            # A terminal sends Ctrl-C to worker processes too. Only their step is lost.
            if clock.interrupts != 1 or run.window.empty:
                raise
            reason = "interrupted"
        if run.pool is None:
            run, reason = check.settle(reason)
        doubts = ["Time ran out before the imputations were finished."] * problem.cut_short
        if reason in FINISHED and run.assessment and wants_copies(run):
            doubts = doubts or check.doubts(run.assessment, True)
            if not doubts:
                reason = add_copies(run, problem, clock.reason_to_pause, bar.update)
        if has_few_copies(run) and not doubts:
            doubts = [f"The run ended with only {run.copies} imputations."]
        outcome: Settings = {"stop_reason": reason, "seconds": clock.seconds, "doubts": doubts}
        result = record(run, settings | outcome, check.doubts)
        if kept is not None:
            result = with_data(result, kept)
        if path is not None:
            save_run(result, path, last=reason != "checkpoint")
        if reason == "checkpoint":
            gc.collect()  # a result is a reference cycle, and sampling seldom wakes the collector
    return result
