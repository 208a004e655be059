"""The errors that bad input raises. Each message names the cause and the remedy."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from difflib import get_close_matches
from numbers import Integral, Real


class Error(Exception):
    """Base class of every error that mcts-rl raises for bad input.

    Its message names the cause and, where there is one, the remedy.
    """


class SettingError(Error, ValueError):
    """An argument, option or agent spec is wrong."""


class EnvError(Error):
    """An environment cannot be made, stepped or searched."""


class FileError(Error):
    """A file cannot be read or written."""

    result: object = None  # of work that was finished, and could not be saved


class PriorError(Error):
    """A prior or a value function does not fit the environment."""


class EngineError(Error):
    """Another program hung, died or broke the rules."""


class ClusterError(Error):
    """A cluster cannot be reached, or it or a helper process cannot do the work."""


_flags: ContextVar[frozenset[str]] = ContextVar("flags", default=frozenset())


@contextlib.contextmanager
def speaking_of_flags(keywords: Iterable[str]) -> Iterator[None]:
    """While a command runs, messages name these arguments as its flags."""
    token = _flags.set(frozenset(keywords))
    try:
        yield
    finally:
        _flags.reset(token)


def in_callers_terms(in_python: str, in_command: str) -> str:
    return in_command if _flags.get() else in_python


def argument(keyword: str, value: object = None) -> str:
    """As the caller would write it: `self_play=9` in Python, and `--self-play 9` in a command."""
    name, joint = keyword, "="
    if keyword in _flags.get():
        name, joint = f"--{keyword.replace('_', '-')}", " "
    return name if value is None else f"{name}{joint}{value}"


def option(key: str) -> str:
    """An option of the environment."""
    return in_callers_terms(f"the option {key}", f"--set {key}")


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    """Return `value` as an int, or refuse it if it is not one from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise SettingError(f"{argument(name)} must be a whole number {span}, not {value!r}")
    return int(value)


def real_number(name: str, value: object, low: float, high: float = math.inf) -> float:
    """Return `value` as a float, or refuse it if it is not a finite one from `low` to `high`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high:
            return number
    span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
    raise SettingError(f"{argument(name)} must be a number {span}, not {value!r}")


def unknown(kind: str, word: object, known: Iterable[str]) -> SettingError:
    """The error for a `word` that is not among the `known` ones."""
    choices = list(known)
    hint = nearest(word, choices)
    return SettingError(f"unknown {kind} {word!r}{hint}; choose from {', '.join(choices)}")


def nearest(word: object, known: Iterable[str]) -> str:
    """A suggestion to follow a mistyped word, or nothing."""
    names = {name.lower(): name for name in known}
    close = get_close_matches(str(word).lower(), names, n=1)
    return f" (did you mean {names[close[0]]}?)" if close else ""
