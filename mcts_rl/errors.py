"""The errors that bad input raises. Each message names the cause and the remedy."""

import math
from collections.abc import Iterable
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


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    """Return `value` as an int, or refuse it if it is not one from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise SettingError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def real_number(name: str, value: object, low: float, high: float = math.inf) -> float:
    """Return `value` as a float, or refuse it if it is not a finite one from `low` to `high`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high:
            return number
    span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
    raise SettingError(f"{name} must be a number {span}, not {value!r}")


def unknown(kind: str, word: object, known: Iterable[str]) -> SettingError:
    """The error for a `word` that is not among the `known` ones."""
    choices = list(known)
    close = get_close_matches(str(word).lower(), choices, n=1)
    hint = f" (did you mean {close[0]}?)" if close else ""
    return SettingError(f"unknown {kind} {word!r}{hint}; choose from {', '.join(choices)}")
