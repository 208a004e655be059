"""The counts of an experiment, from CSV as spreadsheets save it."""

import csv
import io
import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from mcts_rl.errors import FileError
from mcts_rl.files import PathLike, read_limited
from mcts_rl.records.text import decode_any

Rows: TypeAlias = list[tuple[int, list[str]]]  # each with its number in the spreadsheet

_MOST_ARMS, _MOST_BYTES, _MOST_TITLE_ROWS = 200, 2**24, 50
# A header that is listed earlier is preferred.
_HEADERS = {
    "name": "name arm variant variation version group treatment option label",
    "trials": "trial visit visitor session user impression view pull attempt sent sample n total",
    "successes": "success conversion converted purchase sale order signup win click k",
    "value": "value price",
}
_FILLERS = {"number", "no", "of", "count", "unique", "total", "unit", "per", "each"}
_FILLERS |= {"usd", "eur", "gbp"}
_TOTALS = re.compile(r"(grand )?total|sum(me)?|all|gesamt|overall", re.IGNORECASE)


class Counts(NamedTuple):
    name: str
    trials: int
    successes: int
    value: float | None


def read_experiment(path: PathLike) -> list[Counts]:
    data = read_limited(path, _MOST_BYTES)
    try:
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise ValueError("it is a workbook; save it as CSV")
        return _read_arms(*_table(decode_any(data, "")))
    except (ValueError, csv.Error) as error:
        raise FileError(f"cannot read {path}: {error}") from error


def _table(text: str) -> tuple[Rows, dict[str, int], str]:
    """The arms' rows, each column's place, and the delimiter. Headers decide, or else order."""
    for find in (_by_header, _by_order):
        for delimiter in "\t;,|":
            lines = io.StringIO(text, newline="")
            cells = enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1)
            filled = (
                (n, [cell.strip() for cell in row]) for n, row in cells if "".join(row).strip()
            )
            rows = list(itertools.islice(filled, _MOST_TITLE_ROWS + 2 * _MOST_ARMS))
            for index, (_, row) in enumerate(rows[:_MOST_TITLE_ROWS]):
                if columns := find(row):
                    return rows[index + (find is _by_header) :], columns, delimiter
    raise ValueError("it needs columns of names, trials and successes; give them those headers")


def _by_header(row: list[str]) -> dict[str, int]:
    words, columns = [_key_word(cell) for cell in row], {}
    for column, names in _HEADERS.items():
        forms = (name + ending for name in names.split() for ending in ("", "s", "es"))
        if places := [words.index(form) for form in forms if form in words]:
            columns[column] = places[0]
    if not {"trials", "successes"} <= columns.keys():
        return {}
    if "name" not in columns:
        before = range(min(columns["trials"], columns["successes"]))
        spare = [place for place in before if row[place] and place != columns.get("value")]
        columns["name"] = spare[0] if spare else columns.pop("value", 0 if before else -1)
    return columns


def _key_word(header: str) -> str:
    """`Total visits`, `Price (EUR)` and `value per success` each come down to one word."""
    text = re.sub(
        r"[(\[].*|\bper\b.*|-", "", header[:100].lower().replace("_", " ").replace("%", " rate")
    )
    words = re.findall(r"[^\W\d]+", text)
    return "".join([word for word in words if word not in _FILLERS] or words)


def _by_order(row: list[str]) -> dict[str, int]:
    """One count is enough to start the table, so that a faulty row is not taken for a title."""
    filled = [place for place, cell in enumerate(row) if cell]
    if len(filled) not in (3, 4) or all(read_count(row[place]) is None for place in filled[1:3]):
        return {}
    is_priced = any(read_amount(row[filled[-1]], mark) is not None for mark in ".,")
    return dict(zip(_HEADERS, filled[: 3 + is_priced], strict=False))


def _read_arms(rows: Rows, columns: dict[str, int], delimiter: str) -> list[Counts]:
    table = [
        (number, {key: row[at] if 0 <= at < len(row) else "" for key, at in columns.items()})
        for number, row in rows
    ]
    while table and not any(table[-1][1][key] for key in ("trials", "successes")):
        table.pop()  # notes below the table
    mark = decimal_mark(
        [cells.get("value", "") for _, cells in table], "," if delimiter == ";" else "."
    )
    arms: dict[str, Counts] = {}
    for number, cells in table:
        name = cells["name"] or f"row {number}"
        is_unnamed = not cells["name"] and columns["name"] >= 0
        adds_up = read_count(cells["trials"]) == sum(arm.trials for arm in arms.values())
        if (is_unnamed or _TOTALS.fullmatch(name.rstrip(":s"))) and len(arms) > 1 and adds_up:
            continue
        try:
            if name in arms:
                raise ValueError("repeats an earlier name; give each arm one row")
            arms[name] = _read_arm(name, cells, mark)
        except ValueError as error:
            raise ValueError(f"row {number} ({name[:60]}) {error}") from error
    if not 2 <= len(arms) <= _MOST_ARMS:
        raise ValueError(f"an experiment needs 2 to {_MOST_ARMS} arms, one a row")
    return list(arms.values())


def _read_arm(name: str, cells: dict[str, str], mark: str) -> Counts:
    trials, successes = read_count(cells["trials"]), read_count(cells["successes"])
    if trials is None or successes is None:
        key = "trials" if trials is None else "successes"
        raise ValueError(f"has {cells[key][:60]!r} as its {key}; give a whole number, 0 to 10^12")
    if successes > trials:
        raise ValueError(f"has more successes than trials, {successes:,} of {trials:,}; correct it")
    value = read_amount(cells["value"], mark) if "value" in cells else None
    if "value" in cells and not (value and 1e-12 <= value <= 1e15):
        raise ValueError(f"has {cells['value'][:60]!r} as its value; give a number above 0")
    return Counts(name, trials, successes, value)


_GROUPING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3})")
_CURRENCY = r"(?:[A-Z]{0,2}[$\u00a2-\u00a5\u20a0-\u20bf]|[A-Z]{3}|kr\.?|z\u0142|Fr\.?)?"
_PRICED = re.compile(rf"{_CURRENCY}\s*([0-9.,]+(?:[eE][-+]?[0-9]{{1,2}})?)\s*{_CURRENCY}")
_LONGEST, _LARGEST_COUNT = 40, 10**12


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


def read_count(text: str) -> int | None:
    """As a count is whole, both 8.030 and 8,030 are thousands."""
    readings = (read_amount(text, mark) for mark in ".,")
    counts = [int(n) for n in readings if n is not None and n % 1 == 0 and n <= _LARGEST_COUNT]
    return max(counts, default=None)


def decimal_mark(column: Iterable[str], usual: str) -> str:
    """The mark under which more of a column can be read."""
    cells, marks = list(column), (usual, "," if usual == "." else ".")
    return max(marks, key=lambda mark: sum(read_amount(cell, mark) is not None for cell in cells))
