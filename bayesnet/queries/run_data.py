"""A result holds no data. This reads the user's data again, exactly as the run read them."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Ints
from bayesnet._utils.option_names import option
from bayesnet.data.covariance import Covariance
from bayesnet.data.dataset import Dataset
from bayesnet.data.imputation.augmentation import impute
from bayesnet.data.names import require_columns
from bayesnet.data.preparing import as_frame, prepare
from bayesnet.data.readers.read import read_data
from bayesnet.data.transforms.maps import transformed_values
from bayesnet.data.variables import described_variables
from bayesnet.posterior.schema import Result, names_of, parents_of, settings_of, stat_of
from bayesnet.scores.base import Score
from bayesnet.scores.registry import SCORES, score_from_description


@dataclass(frozen=True)
class RunData:
    """The data behind some draws, which are numbered chain after chain."""

    dataset: Dataset
    score: Score | None  # None for the user's own function
    copies: list[tuple[Dataset, Ints]]  # each completed data set, with the draws made on it


def run_data(idata: Result, data: Any, interventions: Any = None, weights: Any = None) -> RunData:
    """`data` with the run's types, transforms and imputations.

    Raises
    ------
    ValueError
        If these are not the data that the run was made from.
    """
    settings = settings_of(idata)
    imputation = stat_of(idata, "imputation")
    dataset = run_dataset(idata, data, interventions, weights)
    known = settings["score"]["name"] in SCORES
    score = score_from_description(settings["score"]) if known else None
    chains, draws = parents_of(idata).shape[:2]
    labels = np.tile(np.zeros(draws, np.int64) if imputation is None else imputation, chains)
    rng = np.random.default_rng(settings["seed"]).spawn(1)[0]  # the one that `sample` imputes with
    copies = impute(dataset, settings["imputations"], rng)
    used = [(copies[label], np.flatnonzero(labels == label)) for label in np.unique(labels)]
    return RunData(dataset, score, used)


def run_dataset(idata: Result, data: Any, interventions: Any, weights: Any) -> Dataset:
    """As `run_data`, with any missing cells left as they are."""
    settings = settings_of(idata)
    stored = settings["data"]
    if stored["n"] is None:
        raise ValueError("The run was made from a table of scores, so it has no data to work from.")
    if stored["weighted"] and weights is None:
        raise ValueError(f"The run was made with weights. Pass the same {option('weights')} again.")
    if settings["intervention_targets"] and interventions is None:
        raise ValueError(
            f"The run was made with interventions. Pass the same {option('interventions')} again."
        )
    data = opened(data)
    options = {"interventions": interventions, "weights": weights, "allow_collinear": True}
    if isinstance(data, pd.DataFrame) and stored["rows"] is not None:
        names = list(names_of(idata))
        require_columns(names, data.columns, "data")
        options["missing"] = "drop" if stat_of(idata, "imputation") is None else "impute"
        options["types"] = described_variables(stored)
        design = [x for x in (interventions, weights) if isinstance(x, str) and x in data]
        data = data[names + design]
    elif isinstance(data, Covariance):
        data = data.select(names_of(idata))
    dataset = prepare(data, **options)
    if dataset.values is not None:
        values = transformed_values(dataset.values, dataset.names, stored["transforms"])
        dataset = replace(dataset, values=values, transforms=stored["transforms"])
    if dataset.digest() != settings["data_digest"]:
        raise ValueError(
            f"These are not the data that the run was made from (n is {stored['n']:g} there, and "
            f"{dataset.n:g} here). Pass the same rows in the same order, with the same weights and "
            "interventions."
        )
    return dataset


def opened(data: Any) -> pd.DataFrame | Covariance:
    """Any form of data that `sample` takes, as a frame or a covariance."""
    data = read_data(data) if isinstance(data, str | os.PathLike) else data
    return data if isinstance(data, Covariance) else as_frame(data)
