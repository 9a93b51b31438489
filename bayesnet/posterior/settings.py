"""What a result records of how it was made."""

from typing import Any, TypedDict


class DataSettings(TypedDict, total=False):
    """The data as the run read them. Mappings are by column, in the order of the nodes."""

    n: float | None  # None for a table of scores
    rows: int | None  # None for a covariance
    weighted: bool
    types: dict[str, str]  # continuous, ordinal, count or nominal
    levels: dict[str, list[str]]
    missing: dict[str, int]
    transforms: dict[str, dict[str, Any]]
    idle: dict[str, str]  # constant or empty
    design: dict[str, Any]  # how the rows were modelled; absent if they were taken as they came


class Settings(TypedDict, total=False):
    """A plain dictionary that JSON can hold. Most keys are the options of `sample`."""

    # What was sampled.
    graph: str  # "dag" or "mag"
    confounders: bool | float
    lags: int
    score: dict[str, Any]
    prior: dict[str, Any]
    order_prior: bool
    max_parents: int
    knowledge: dict[str, Any]
    order: list[str]  # of `sample_given_order`
    data: DataSettings
    data_digest: str
    intervention_targets: list[list[int]]
    notes: list[str]
    # How.
    method: str
    chains: int
    draws: int
    imputations: int | None  # None for as many as the precision needs
    first_imputations: int  # those that such a run began with
    replicas: int | None
    candidates: int | None
    moves: list[str] | None
    seed: int
    seeds: list[int]  # of the runs that `join` put together
    # When to stop.
    precision: float
    sweeps: int | None
    time_limit: float | None
    # How it ended.
    stop_reason: str
    seconds: float
    total_sweeps: int
    converged: bool
    doubts: list[str]
    relations: list[list[Any]]  # source, target, strength, sign and form of each likely edge
    check_due: bool  # unless converged: whether passing would also take a second opinion
    limits: list[str]  # sentences on the method's own limits, where they bind
