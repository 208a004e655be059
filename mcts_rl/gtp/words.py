"""The arguments of commands."""

from mcts_rl.errors import SettingError

COLOURS = {"b": 0, "black": 0, "w": 1, "white": 1}


def colour(word: str) -> int:
    if word.lower() not in COLOURS:
        raise SettingError("syntax error: a colour is black or white")
    return COLOURS[word.lower()]


def whole(word: str) -> int:
    if not (word.isascii() and word.isdigit() and len(word) < 10):
        raise SettingError("syntax error: expected a whole number")
    return int(word)


def number(word: str, low: float, high: float) -> float:
    try:
        if low <= float(word) <= high:
            return float(word)
    except ValueError:
        pass
    raise SettingError(f"syntax error: expected a number from {low:g} to {high:g}")
