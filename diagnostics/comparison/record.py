"""What a comparison holds. Its text and its plots are made from this."""

from dataclasses import dataclass

import pandas as pd

from bayesnet._utils.arrays import Floats
from bayesnet.diagnostics.comparison.agreement import CONFOUNDING, MISSED
from bayesnet.graphs.mixed_graph import MixedGraph


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonRecord:
    """The attributes of a `Comparison`, which describes them."""

    table: pd.DataFrame
    metrics: pd.DataFrame | None
    calibration: pd.DataFrame | None
    estimates: dict[str, MixedGraph]
    kinds: dict[str, str]
    truth: MixedGraph | None
    threshold: float
    notes: tuple[str, ...]
    converged: bool
    posteriors: dict[str, Floats]

    @property
    def doubted(self) -> pd.DataFrame:
        """The rows for edges that an estimate has and the posterior doubts, least likely first."""
        table = self.table
        return table[(table["marks"] != "") & (table["adjacency"] < self.threshold)].iloc[::-1]

    @property
    def missed(self) -> pd.DataFrame:
        """The rows for likely adjacencies that an estimate lacks."""
        return self.table[self.table["status"] == MISSED]

    @property
    def confounding(self) -> pd.DataFrame:
        """The rows for bidirected edges, which a posterior over DAGs cannot express."""
        return self.table[self.table["status"] == CONFOUNDING]

    @property
    def latents(self) -> list[str]:
        """The nodes of the truth that are not in the data."""
        observed = set(next(iter(self.estimates.values())).names)
        return [x for x in self.truth.names if x not in observed] if self.truth else []
