"""Progress reports from long work. Nothing is shown unless the command line listens."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

_T = TypeVar("_T")
_Listener: TypeAlias = Callable[[str, int, int | None], None]
"""Takes what is being done, how many items are finished, and their total if it is known."""

_listener: ContextVar[_Listener | None] = ContextVar("listener", default=None)


@contextlib.contextmanager
def listening(listener: _Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(items: Iterable[_T], label: str, total: int | None = None) -> Iterator[_T]:
    """Yield `items`, telling the listener how many are finished."""
    listener = _listener.get() or (lambda *_: None)
    listener(label, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        listener(label, done, total)
