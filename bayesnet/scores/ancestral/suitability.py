"""Which scores and data the head score can be built on."""

from bayesnet._utils.option_names import option
from bayesnet.data.dataset import Dataset
from bayesnet.scores.base import Score


def score_for_mags(score: Score, dataset: Dataset) -> Score:
    """The form of `score` that scores MAGs. Raises a ValueError if it or the data do not suit."""
    asked = option("confounders")
    if dataset.intervened is not None:
        raise ValueError(f"{asked} cannot be used with {option('interventions')}.")
    if dataset.lags:
        raise ValueError(f"{asked} cannot be used with {option('lags')}.")
    if score.name == "bdeu":
        # Its penalty levels off in sparse tables, and heads subtract such terms from one another.
        raise ValueError(
            f"{asked} cannot use the score 'bdeu', which rewards hidden causes that are not there. "
            f"Use {option('score', 'discrete-bic')}."
        )
    try:
        return score.equivalent()
    except ValueError as error:
        raise ValueError(f"{error} So it cannot be used with {asked}.") from None
