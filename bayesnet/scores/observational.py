"""What a test or a single fit needs of the data: complete rows that were only observed."""

from bayesnet._utils.arrays import Floats
from bayesnet._utils.name_lists import columns_are, listing
from bayesnet._utils.option_names import option
from bayesnet.data.dataset import Dataset
from bayesnet.scores.gaussian.moments import moments_of


def complete(dataset: Dataset) -> Dataset:
    """Refuse data on which a test or a single fit would be wrong."""
    if dataset.incomplete:
        counts = listing(f"{name} {count}" for name, count in dataset.missing.items())
        raise ValueError(
            f"This needs complete rows, but values are missing: {counts}. "
            f"Set {option('missing', 'drop')} to leave those rows out."
        )
    if dataset.intervened is not None:
        raise ValueError("This needs observational data, so it cannot use interventions.")
    if dataset.values is None and dataset.covariance is None:
        raise ValueError("This needs data or a covariance matrix, not a table of scores.")
    return dataset


def correlation_of(dataset: Dataset, purpose: str) -> tuple[Floats, Floats]:
    """The correlation matrix and the standard deviations, with divisor n - 1."""
    if categories := dataset.names_where(~dataset.continuous):
        raise ValueError(f"{columns_are(categories)} categorical, but {purpose} needs numbers.")
    moments = moments_of(dataset).precomputed()
    assert moments.matrices is not None
    return moments.matrices[0], moments.scales
