"""What Bfci returns: a PAG with the record of how it was reached."""

from dataclasses import asdict

import pandas as pd

from bayesnet.graphs.mixed_graph import MixedGraph
from bayesnet.search.bfci.options import BfciOptions
from bayesnet.search.bfci.trials import Removal, Trials
from bayesnet.search.inputs import Study


class BfciResult(MixedGraph):
    """A PAG found by `bfci` or `bfci_score_check`.

    Attributes
    ----------
    start : MixedGraph
        The DAG that the search started from.
    removals : list of Removal
        Every proposed removal, in order, with why it was accepted or refused.
    bic, start_bic : float or None
        The BIC of the result's MAG and of the start's, in nats, if the score check could fit them.
    stop_reason : {"finished", "time_limit", "interrupted"}
    notes : list of str
        What was done to the data, and anything that limited the search.
    settings : dict
        The score, the test, the knowledge and the options.
    """

    def __init__(
        self,
        study: Study,
        options: BfciOptions,
        trials: Trials,
        stop_reason: str,
        cautions: list[str],
    ) -> None:
        super().__init__(study.column_names, study.in_columns(trials.state.shown))
        self.start = MixedGraph(self.names, study.in_columns(trials.orienter.start))
        self.removals: list[Removal] = trials.removals
        self.bic, self.start_bic = trials.bic(), trials.start_bic
        self.stop_reason, self.notes = stop_reason, [*study.notes, *cautions]
        self.settings = {
            "score": None if study.score is None else study.score.describe(),
            "test": study.test_name,
            "knowledge": study.knowledge.describe(),
            **asdict(options),
        }
        # `is_legal_pag` judges the graph by these.
        self.rules = trials.orienter.rules
        if study.knowledge:
            forbidden, required = map(study.in_columns, (study.forbidden, study.required))
            self.rules = self.rules._replace(forbidden=forbidden, required=required)

    def removal_table(self) -> pd.DataFrame:
        """`removals` with one row per edge. The rows of a joint proposal share their ``trial``."""
        rows = [
            (trial, removal.step, x, y, list(sepset), *removal[2:])
            for trial, removal in enumerate(self.removals, 1)
            for (x, y), sepset in removal.edges.items()
        ]
        return pd.DataFrame(
            rows, columns=["trial", "step", "x", "y", "sepset", *Removal._fields[2:]]
        )
