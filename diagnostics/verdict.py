"""Whether to believe a run; if not, why not and what to do."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.validation import check_number
from bayesnet.diagnostics.findings import Sections, as_html, as_text
from bayesnet.diagnostics.verdict_text import advice, describe_problem, headline
from bayesnet.posterior.draws import Sample, assess_result
from bayesnet.posterior.mixing.stopping_rule import Assessment
from bayesnet.posterior.schema import Result


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """What `check` found. Print it to read it. It is true if the run converged.

    Attributes
    ----------
    converged : bool
    summary : str
        The verdict and its main figures.
    problems, advice, notes : tuple of str
        What is wrong, what to do about it, and what else may affect the numbers.
    edges : pandas.DataFrame
        Every edge that occurs in a draw, those in doubt first: ``source``, ``target``,
        ``probability``, ``mcse``, ``rhat``, ``ess``, its ``lowest`` and ``highest`` frequency in a
        half-chain, ``negligible`` and ``in_doubt``. With missing values, also ``imputation_mcse``.
    score : dict
        The ``rhat``, ``ess`` and ``mcse`` of the log score.
    max_rhat : float
        Over the score and the edges that are not negligible.
    max_error : float
        The largest ``mcse`` of an edge.
    round_trips : tuple of int or None
        For each chain, if the run was tempered.
    """

    converged: bool
    summary: str
    problems: tuple[str, ...]
    advice: tuple[str, ...]
    notes: tuple[str, ...]
    edges: pd.DataFrame
    score: dict[str, float]
    max_rhat: float
    max_error: float
    round_trips: tuple[int, ...] | None

    def __bool__(self) -> bool:
        return self.converged

    def __repr__(self) -> str:
        return as_text(self.summary, self._sections())

    def _repr_html_(self) -> str:
        return as_html(self.summary, self._sections(), self.converged)

    def _sections(self) -> Sections:
        return {"What is wrong": self.problems, "What to do": self.advice, "Notes": self.notes}


def check(idata: Result, *, precision: float | None = None) -> Verdict:
    """Judge from its draws whether a run has converged.

    The score and every edge that is not negligible need a split R-hat below 1.01 and an effective
    sample size of 100, every edge a standard error below `precision`, and tempered replicas must
    have travelled the ladder. The statistics equal ArviZ's ``rhat(method="split")``,
    ``ess(method="mean")`` and ``mcse(method="mean")``.

    Parameters
    ----------
    idata : result of `sample`
    precision : float, optional
        By default, the one that the run aimed at.

    Returns
    -------
    Verdict
        It has ``converged``, and prints what is wrong and what to do.

    Examples
    --------
    >>> print(bn.check(idata))
    """
    if precision is not None:
        check_number("precision", precision, 0, 1)
    sample = Sample.of(idata, warn=False, mags=True, lags=True, contexts=True)
    settings = sample.settings
    found = assess_result(idata, precision or settings.get("precision") or 0.02)
    problems = [*(settings.get("doubts") or ())]
    problems += [describe_problem(name, found, sample.names) for name in found.problems]
    if not problems and not sample.converged and precision is None:
        problems.append("These draws pass, but the run that they come from did not.")
    return Verdict(
        converged=not problems,
        summary=headline(found, converged=not problems),
        problems=tuple(problems),
        advice=advice(found, settings) if problems else (),
        notes=_notes(found, sample),
        edges=_edge_table(found, sample),
        score={"rhat": found.score_rhat, "ess": found.score_ess, "mcse": found.score_error},
        max_rhat=found.max_rhat,
        max_error=found.max_error,
        round_trips=None if found.round_trips is None else tuple(found.round_trips.tolist()),
    )


def _edge_table(found: Assessment, sample: Sample) -> pd.DataFrame:
    in_doubt = np.any(list(found.edge_problems.values()), axis=0)
    columns: dict[str, Any] = {
        "source": sample.labels(found.edges[:, 0]),
        "target": sample.labels(found.edges[:, 1]),
        "marks": found.marks,
        "probability": found.probability,
        "mcse": found.error,
        "imputation_mcse": found.imputation_error,
        "rhat": found.rhat,
        "ess": found.ess,
        "lowest": found.lowest,
        "highest": found.highest,
        "negligible": found.negligible,
        "in_doubt": in_doubt,
    }
    if len(sample.timeline.segments) == 1:
        del columns["imputation_mcse"]
    if sample.spouses is None:
        del columns["marks"]
    order = np.lexsort((-found.error, ~in_doubt))
    return pd.DataFrame({name: values[order] for name, values in columns.items()})


def _notes(found: Assessment, sample: Sample) -> tuple[str, ...]:
    notes = [note] if (note := sample.limit_note()) else []
    imputations = len(sample.timeline.segments)
    errors = np.nan_to_num(found.imputation_error)
    if imputations > 1:
        notes.append(
            f"Mixing was judged within each of {imputations} imputations. Having only so many adds "
            f"a standard error of up to {errors.max(initial=0):.3f}."
        )
    return tuple(notes)
