"""Counts and prices as spreadsheets write them."""

import re
from collections.abc import Iterable

_GROUPING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3})")
_CURRENCY = r"(?:[A-Z]{0,2}[$\u00a2-\u00a5\u20a0-\u20bf]|[A-Z]{3}|kr\.?|z\u0142|Fr\.?)?"
_PRICED = re.compile(rf"{_CURRENCY}\s*([0-9.,]+(?:[eE][-+]?[0-9]{{1,2}})?)\s*{_CURRENCY}")
_LONGEST = 40
_LARGEST_COUNT = 10**12


def read_amount(text: str, mark: str) -> float | None:
    """A number or a price whose decimal mark is `mark`, or None if `text` is not one."""
    if len(text) > _LONGEST or not (found := _PRICED.fullmatch(_GROUPING.sub("", text))):
        return None
    whole, _, fraction = found[1].partition(mark)
    group = "," if mark == "." else "."
    if re.fullmatch(rf"[1-9]\d{{0,2}}([{group}]\d{{2,3}})*[{group}]\d{{3}}", whole):
        whole = whole.replace(group, "")
    try:
        return None if group in whole else float(f"{whole}.{fraction}" if fraction else whole)
    except ValueError:
        return None


def is_amount(text: str) -> bool:
    return any(read_amount(text, mark) is not None for mark in ".,")


def unit_of(amount: str) -> str:
    return re.sub(r"[eE][-+]?\d|[\d\s.,'\u2019]", "", amount)


def read_count(text: str) -> int | None:
    """A whole number, or None. Both 8.030 and 8,030 are read as 8030."""
    readings = (read_amount(text, mark) for mark in ".,")
    counts = [int(n) for n in readings if n is not None and n % 1 == 0 and n <= _LARGEST_COUNT]
    return max(counts, default=None)


def decimal_mark(column: Iterable[str], usual: str) -> str:
    """The decimal mark with which more of a column can be read. In a tie it is `usual`."""
    cells = list(column)
    marks = (usual, "," if usual == "." else ".")
    return max(marks, key=lambda mark: sum(read_amount(cell, mark) is not None for cell in cells))
