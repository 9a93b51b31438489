"""What a model check found. It holds no value of the data, so it can be stored with a run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesnet.diagnostics.findings import Sections, as_html, as_text
from bayesnet.diagnostics.model_check import wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = ["check", "column", "others", "size", "p_value", "edges", "cause"]
Curves = dict[str, list[list[float]]]  # the x and the y of each line, by its label


@dataclass(frozen=True, eq=False, repr=False)
class ModelCheck:
    """What `check_model` found. Print it to read it. It is true if the model is adequate.

    Attributes
    ----------
    problems : pandas.DataFrame
        A row for each failed test, the worst first: the kind of ``check``, the ``column``, the
        ``others`` involved, the ``size`` of the departure, its adjusted ``p_value``, the likely
        ``edges`` that may be artefacts of it, and its probable ``cause``.
    rows : int
        How many were tested.
    """

    problems: pd.DataFrame
    rows: int
    run: list[Any]  # what tells this run's model from another's
    flexible: bool  # whether the run had the most flexible score that it could
    residual_curves: Curves
    generated_curves: Curves

    @property
    def adequate(self) -> bool:
        """Whether no test found a departure that is both sure and large enough to matter."""
        return bool(self.problems.empty)

    @property
    def summary(self) -> str:
        """The verdict in a sentence."""
        return wording.headline(self.problems, self.rows)

    def plot_residuals(self, *, ax: Axes | None = None) -> Axes:
        """Draw the residuals along the variables where they depart most from the model."""
        from bayesnet.diagnostics.plots.checks import plot_residuals

        return plot_residuals(self.residual_curves, ax)

    def plot_generated(self, *, ax: Axes | None = None) -> Axes:
        """Draw generated against real values, for the columns in which they differ most."""
        from bayesnet.diagnostics.plots.checks import plot_generated

        return plot_generated(self.generated_curves, ax)

    def describe(self) -> dict[str, Any]:
        """Everything, in a form that JSON can hold."""
        return vars(self) | {"problems": self.problems.values.tolist()}

    @staticmethod
    def from_description(description: dict[str, Any]) -> ModelCheck:
        """The inverse of `describe`."""
        rows = [
            (check, column, tuple(others), size, p_value, tuple(map(tuple, edges)), cause)
            for check, column, others, size, p_value, edges, cause in description["problems"]
        ]
        return ModelCheck(**description | {"problems": pd.DataFrame(rows, columns=COLUMNS)})

    def __bool__(self) -> bool:
        return self.adequate

    def __repr__(self) -> str:
        return as_text(self.summary, self._sections())

    def _repr_html_(self) -> str:
        return as_html(self.summary, self._sections(), self.adequate)

    def _sections(self) -> Sections:
        return {
            "What is wrong": wording.findings(self.problems),
            "Edges that may be artefacts": wording.suspects(self.problems),
            "What to do": wording.remedies(self.problems, self.flexible),
        }
