"""The counts of an experiment, from CSV as spreadsheets save it."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from mcts_rl.bandits.numbers import decimal_mark, is_amount, read_amount, read_count, unit_of
from mcts_rl.errors import FileError, SettingError, in_callers_terms, nearest, unknown
from mcts_rl.files import PathLike, read_limited
from mcts_rl.records.text import decode

_Rows: TypeAlias = list[tuple[int, list[str]]]  # each with its number in the spreadsheet

_MOST_ARMS = 200
_MOST_BYTES = 2**24
_MOST_TITLE_ROWS = 50
# A header that is listed earlier is preferred.
_HEADERS = {
    "name": "name arm variant variation version group treatment option label "
    "ad campaign creative page variante nom nombre",
    "trials": "trial visit visitor session user impression view pull attempt sent sample reach "
    "game n total besuche besucher visite visiteur visita visitante",
    "successes": "success conversion converted purchase sale order signup win click result k "
    "käufe achat compra",
    "value": "value price preis prix precio",
    "failures": "failure fail loss miss",
}
_IN_ORDER = "name", "trials", "successes", "value"  # without headers
_FILLERS = {"number", "no", "of", "count", "unique", "total", "unit", "per", "each"}
_FILLERS |= {"usd", "eur", "gbp"}
_TOTAL = re.compile(r"(grand |sub-?)?(total|sum|summe|gesamt)s?\W*", re.IGNORECASE)
_AVERAGE = re.compile(r"(average|avg|mean)\W*", re.IGNORECASE)
_MAY_BE_TOTAL = re.compile(r"$|.*\b(totals?|sum|summe|gesamt|all|overall)\b", re.IGNORECASE)


class Counts(NamedTuple):
    name: str
    trials: int
    successes: int
    value: float | None


class Experiment(NamedTuple):
    arms: list[Counts]
    columns: dict[str, str]  # for each thing that was read, its column's header or number
    ignored: list[str]  # the other headers


class _Table(NamedTuple):
    header: list[str]  # empty if there is none
    rows: _Rows
    columns: dict[str, int]
    delimiter: str


def read_experiment(path: PathLike, named: Mapping[str, Any] | None = None) -> Experiment:
    """`named` gives the header, or the number from 1, of any of the columns."""
    if not isinstance(named, Mapping | None):
        raise SettingError(f'columns must be a dict such as {{"trials": "Sent"}}, not {named!r}')
    given = {key: str(title) for key, title in (named or {}).items() if title is not None}
    if wrong := given.keys() - _HEADERS.keys():
        raise unknown("column", wrong.pop(), _HEADERS)
    data = read_limited(path, _MOST_BYTES)
    try:
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise ValueError("it is a workbook; save it as CSV")
        arms = _read_arms(table := _table(decode(data), given))
    except (ValueError, csv.Error) as error:
        raise FileError(f"cannot read {path}: {error}") from error
    titles = dict(enumerate(table.header))
    places = table.columns
    columns = {key: titles.get(at) or f"column {at + 1}" for key, at in places.items() if at >= 0}
    return Experiment(
        arms, columns, [x for at, x in titles.items() if x and at not in places.values()]
    )


def _table(text: str, given: dict[str, str]) -> _Table:
    """Find the columns by their headers or, if the file has none, by their order."""
    readings = {delimiter: _rows(text, delimiter) for delimiter in "\t;,|"}
    for delimiter, rows in readings.items():
        for index, (_, row) in enumerate(rows[:_MOST_TITLE_ROWS]):
            if columns := _by_header(row, given):
                counts = (row[columns[key]] for key in ("trials", "successes") if key in columns)
                has_header = all(read_count(cell) is None for cell in counts)
                return _Table(row * has_header, rows[index + has_header :], columns, delimiter)
    for delimiter, rows in readings.items():
        for index, (_, row) in enumerate(rows[:_MOST_TITLE_ROWS]):
            if not any(read_count(cell) is not None for cell in row[1:]) or sum(map(bool, row)) < 3:
                continue
            above = rows[index - 1][1] if index else []
            if sum(map(bool, above[1:])) >= 2:
                raise _unrecognised(above, given)
            if (columns := _by_order(row)) and not given:
                return _Table([], rows[index:], columns, delimiter)
            break
    raise ValueError("it needs columns of names, trials and successes; give them those headers")


def _unrecognised(header: list[str], given: dict[str, str]) -> ValueError:
    """The error for a header in which the columns could not be found."""
    listed = ", ".join(repr(cell[:40]) for cell in header[:30])
    for column, title in given.items():
        if _place_of(title, header) is None:
            return ValueError(
                f"it has no column {title!r}{nearest(title, header)} for the {column}; give one "
                f"of {listed}, or its number from 1"
            )
    remedy = in_callers_terms(
        'columns={"trials": ..., "successes": ...}, or give "failures" in place of "trials"',
        "--trials and --successes, or --successes and --failures",
    )
    return ValueError(
        f"it is not clear which of {listed} are the trials and successes; name them with {remedy}"
    )


def _place_of(title: str, row: list[str]) -> int | None:
    """The index of the column that has this header, or this number from 1."""
    titles = [cell.lower() for cell in row]
    if title.strip().lower() in titles:
        return titles.index(title.strip().lower())
    number = int(title) if title.isdecimal() and len(title) < 10 else 0
    return number - 1 if 0 < number <= len(row) and row[number - 1] else None


def _rows(text: str, delimiter: str) -> _Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    filled = (
        (n, [x.strip() for x in row]) for n, row in enumerate(reader, 1) if "".join(row).strip()
    )
    return list(itertools.islice(filled, _MOST_TITLE_ROWS + 2 * _MOST_ARMS))


def _by_header(row: list[str], given: dict[str, str]) -> dict[str, int]:
    """Each column's place, or nothing if the row is not the header."""
    columns = dict[str, int]()
    titles = [cell.lower() for cell in row]
    for column, title in given.items():
        if (found := _place_of(title, row)) is None:
            return {}
        columns[column] = found
    if len(set(columns.values())) < len(columns):
        raise ValueError("one column is named for two things; name another")
    words = ["" if at in columns.values() else _key_word(cell) for at, cell in enumerate(row)]
    for column, names in _HEADERS.items():
        forms = (name + ending for name in names.split() for ending in ("", "s", "es"))
        places = [at for form in forms for at, word in enumerate(words) if word == form]
        if column == "name":  # of "Campaign name" and "Ad name", the later is more specific
            places = places or [at for at, word in enumerate(words) if word.endswith("name")][::-1]
        if column == "value":  # a total is not the value of one success
            places = [at for at in places if "total" not in titles[at]]
        if places and not (column == "trials" and "failures" in given):
            columns.setdefault(column, places[0])
    if "successes" not in columns or not columns.keys() & {"trials", "failures"}:
        return {}
    if "trials" in columns:
        columns.pop("failures", None)
    elif "failures" not in given and {"draw", "draws", "tie", "ties"} & set(words):
        how = in_callers_terms('columns={"failures": ...}', "--failures")
        raise ValueError(
            f"it is not clear how draws count; to leave them out, name the losses with {how}"
        )
    if "name" not in columns:
        before = range(min(at for key, at in columns.items() if key != "value"))
        spare = [place for place in before if row[place] and place != columns.get("value")]
        unnamed = 0 if before and 0 not in columns.values() else -1
        is_name = not spare and "value" not in given
        columns["name"] = columns.pop("value", unnamed) if is_name else [*spare, unnamed][0]
    return columns


def _key_word(header: str) -> str:
    """`Total visits`, `Price (EUR)` and `value per success` each come down to one word."""
    text = re.sub(
        r"[(\[].*|\bper\b.*|-", "", header[:100].lower().replace("_", " ").replace("%", " rate")
    )
    words = re.findall(r"[^\W\d]+", text)
    return "".join([word for word in words if word not in _FILLERS] or words)


def _by_order(row: list[str]) -> dict[str, int]:
    filled = [place for place, cell in enumerate(row) if cell]
    is_priced = is_amount(row[filled[-1]])
    return dict(zip(_IN_ORDER, filled[: 3 + is_priced], strict=False)) if len(filled) <= 4 else {}


def _read_arms(table: _Table) -> list[Counts]:
    columns = table.columns
    rows = list(table.rows)

    def cells_of(row: list[str]) -> dict[str, str]:
        return {key: row[at] if 0 <= at < len(row) else "" for key, at in columns.items()}

    while rows and not any(map(cells_of(rows[-1][1]).get, ("trials", "successes", "failures"))):
        rows.pop()  # notes below the table
    values = [cells_of(row).get("value", "") for _, row in rows]
    if len(units := {unit_of(x) for x in values if is_amount(x)} - {""}) > 1:
        raise ValueError(f"its values are in {' and '.join(sorted(units))}; give them in one unit")
    mark = decimal_mark(values, "," if table.delimiter == ";" else ".")
    width = len(table.header) or max(columns.values()) + 1
    arms = dict[int, Counts]()
    for number, row in rows:
        cells = cells_of(row)
        try:
            if any(read_count(cell) is not None or cell.isdigit() for cell in row[width:]):
                raise ValueError(f"has more than {width} cells; put quotes round a number's commas")
            if _MAY_BE_TOTAL.match(cells["name"]) and not cells.get("value"):
                cells.pop("value", None)
            arms[number] = _read_arm(cells, mark)
        except ValueError as error:
            raise ValueError(f"row {number} ({cells['name'][:60]}) {error}") from error
    named: dict[str, Counts] = {}
    for number, arm in _without_totals(arms, columns["name"] >= 0).items():
        name = arm.name or f"row {number}"
        if name in named:
            how = in_callers_terms('columns={"name": ...}', "--name")
            raise ValueError(
                f"row {number} ({name[:60]}) repeats a name; give each arm one row, or "
                f"choose the names with {how}"
            )
        if "value" in columns and arm.value is None:
            raise ValueError(f"row {number} ({name[:60]}) has no value; give a number above 0")
        named[name] = arm._replace(name=name)
    if not 2 <= len(named) <= _MOST_ARMS:
        raise ValueError(f"an experiment needs 2 to {_MOST_ARMS} arms; give each one a row")
    return list(named.values())


def _without_totals(arms: dict[int, Counts], has_names: bool) -> dict[int, Counts]:
    """Drop the rows of totals and averages, which may stand anywhere, and more than once."""
    doubtful = {n for n, arm in arms.items() if has_names and _MAY_BE_TOTAL.match(arm.name)}
    kept = {}
    for number, arm in arms.items():
        copies = {n for n in doubtful if arms[n][1:3] == arm[1:3]}
        others = [other for n, other in arms.items() if n != number and n not in copies]
        sums = sum(x.trials for x in others), sum(x.successes for x in others)
        adds_up = len(others) > 1 and sums == arm[1:3]
        place = f"row {number} ({arm.name[:60]})"
        if adds_up and number in doubtful:
            continue
        if _AVERAGE.fullmatch(arm.name) and abs(arm.trials * len(others) - sums[0]) < len(others):
            continue
        if _TOTAL.fullmatch(arm.name):
            raise ValueError(f"{place} is not the sum of the other rows; delete or rename it")
        is_largest = len(others) > 1 and arm.trials > max(x.trials for x in others)
        if (adds_up and all(x.trials for x in others)) or (is_largest and number in doubtful):
            message = f"{place} is read as an arm; if it is a total of the others, delete it"
            warnings.warn(message, stacklevel=1)
        kept[number] = arm
    return kept


def _read_arm(cells: dict[str, str], mark: str) -> Counts:
    counts = {}
    for key in (key for key in ("trials", "successes", "failures") if key in cells):
        if (count := read_count(cells[key])) is None:
            raise ValueError(
                f"has {cells[key][:60]!r} as its {key}; give a whole number, 0 to 10^12"
            )
        counts[key] = count
    name = cells["name"]
    successes = counts["successes"]
    if successes > (trials := counts.get("trials", successes + counts.get("failures", 0))):
        raise ValueError(f"has more successes than trials, {successes:,} of {trials:,}; correct it")
    value = read_amount(cells["value"], mark) if "value" in cells else None
    if "value" in cells and not (value and 1e-12 <= value <= 1e15):
        raise ValueError(f"has {cells['value'][:60]!r} as its value; give a number above 0")
    return Counts(name, trials, successes, value)
