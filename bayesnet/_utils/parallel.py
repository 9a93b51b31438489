"""A `map` that runs on a given number of cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from bayesnet._utils.validation import check_count

# Like `map`, on a run's threads.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def available_cores() -> int:
    """The cores that this process may use: under a job scheduler, fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def threads(cores: int | None) -> Iterator[Mapper]:
    """By default there is a thread for each core. Leaving the block cancels work not yet begun."""
    cores = available_cores() if cores is None else cores
    check_count("cores", cores, 1)
    if cores == 1:
        yield map
        return
    pool = ThreadPoolExecutor(cores)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
