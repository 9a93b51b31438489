"""Running a stretch of one chain, on a thread or on an executor's worker."""

import uuid
from concurrent.futures import Executor
from pickle import PickleError
from typing import Any

from bayesnet.posterior.schema import SLOTS, trimmed
from bayesnet.samplers.method import AnyDraws, Method, State
from bayesnet.scores.target import Target

_KEPT_BY_WORKER = 16
_received: dict[str, tuple[str, Method]] = {}


class Parcel:
    """A method on its way to a worker, which keeps it so that its tables are built only once."""

    def __init__(self, method: Method) -> None:
        self.method = method
        self.name = self.version = uuid.uuid4().hex

    def renew(self) -> None:
        """Tell the workers that the method's tuning has changed."""
        self.version = uuid.uuid4().hex

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (self.name, self.version, self.method)


def _receive(name: str, version: str, method: Method) -> Parcel:
    known = _received.pop(name, None)
    _received[name] = known = known if known and known[0] == version else (version, method)
    for oldest in list(_received)[:-_KEPT_BY_WORKER]:
        _received.pop(oldest, None)
    parcel = Parcel(known[1])
    parcel.name, parcel.version = name, version
    return parcel


def check_sendable(target: Target, executor: Executor) -> None:
    """Refuse a user's score function that cannot travel to the executor's workers."""
    try:
        executor.submit(bool, target).result()
    except (PickleError, AttributeError, TypeError) as error:
        raise ValueError(
            f"The executor cannot send the score function to its workers ({error}). Define it at "
            "the top level of a module."
        ) from error


def advance(parcel: Parcel, state: State, thin: int, count: int) -> tuple[State, AnyDraws]:
    """Make `count` draws from a copy of `state`, so that an executor may safely repeat the task."""
    state = {name: array.copy() for name, array in state.items()}
    draws = parcel.method.new_draws(count)
    parcel.method.advance(state, thin, draws)
    parcel.method.target.raise_pending()
    lists = {name: trimmed(x) for name, x in draws._asdict().items() if name in SLOTS}
    return state, draws._replace(**lists)
