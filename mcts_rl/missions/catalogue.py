"""Reading small bodies from the CSV that JPL's Small-Body Database exports."""

import csv
import datetime
import io
import math
import re
from collections.abc import Mapping
from pathlib import Path

from mcts_rl.errors import SettingError, real_number
from mcts_rl.files import read_limited
from mcts_rl.missions.mission import epoch_of
from mcts_rl.missions.orbits.bodies import SmallBody, perihelion_epoch
from mcts_rl.records.text import decode

_MAX_BODIES = 50_000
_MOST_BYTES = 2**26
_JULIAN_ZERO, _MODIFIED_ZERO = 2_451_544.5, 51_544.0  # epoch 0 in each count of days
_NAMES = ("full_name", "name", "pdes", "spkid")
# Every header has the column om. Finding it gives the header's line, and the delimiter.
_NODE_COLUMN = re.compile(r'([,;\t]) *"?om"? *(?:\1|$)', re.I | re.M)
_MOST_ABOVE = 2**14  # characters that are searched for it
_NEEDED = "full_name, epoch, e, a, i, om, w and ma"


def from_elements(
    name: str, axis: float, e: float, angles: tuple[float, float, float], mean: float, epoch: float
) -> SmallBody:
    """`angles` are the inclination, the node and the argument of perihelion."""
    if not 0.001 <= axis * (1 - e) <= 1000:
        raise SettingError(
            f"a = {axis:g} and e = {e:g} give a perihelion of {axis * (1 - e):g} au; give a in au, "
            "and negative if e is over 1"
        )
    return SmallBody(name, axis * (1 - e), e, *angles, perihelion_epoch(axis, mean, epoch))


def read_catalogue(path: Path) -> tuple[list[SmallBody], dict[str, list[int]]]:
    """Return its bodies and, for each lower-case name or number, the indices that it may mean."""
    text = "\n".join(decode(read_limited(path, _MOST_BYTES)).splitlines())
    found = _NODE_COLUMN.search(text, 0, _MOST_ABOVE)
    delimiter, above = (found[1], text.count("\n", 0, found.start())) if found else (",", 0)
    lines = io.StringIO("\n" * above + text.split("\n", above)[-1])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = (row for row in reader if any(cell.strip() for cell in row))
    bodies: dict[SmallBody, int] = {}
    known: dict[str, list[int]] = {}
    try:
        header = _header(next(rows, []))
        for row in rows:
            if len(row) < len(header) or any(cell.strip() for cell in row[len(header) :]):
                raise SettingError(
                    f"it has {len(row)} values, and the header has {len(header)}; correct the row"
                )
            if len(bodies) == _MAX_BODIES:
                raise SettingError(f"the limit is {_MAX_BODIES:,} bodies; export fewer")
            cells = {key: " ".join(cell.split()) for key, cell in zip(header, row, strict=False)}
            if delimiter != ",":  # a spreadsheet that writes decimal commas
                cells |= {key: x.replace(",", ".") for key, x in cells.items() if key not in _NAMES}
            count = len(bodies)
            body = _body(cells)
            if body not in bodies:
                bodies[body] = count
                for alias in _aliases(cells):
                    known.setdefault(alias, []).append(count)
    except (SettingError, csv.Error) as error:
        raise SettingError(f"{path}, line {reader.line_num}: {error}") from None
    if not bodies:
        raise SettingError(f"{path} lists no bodies; add a row for each, below the header")
    return list(bodies), known


def _header(row: list[str]) -> list[str]:
    header = [cell.strip().lower().replace(".", "_") for cell in row]
    while header and not header[-1]:
        header.pop()
    timed = ("ma", "tp") if "q" in header else ("ma",)
    for choices in (_NAMES, ("e",), ("a", "q"), ("i",), ("om",), ("w",), timed):
        if not set(choices) & set(header):
            raise SettingError(f"there is no column {choices[0]}; export {_NEEDED}")
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise SettingError(f"the column {min(twice)} is there twice; keep one")
    return header


def _body(cells: Mapping[str, str]) -> SmallBody:
    def number(key: str, low: float = -1e9, high: float = 1e9) -> float:
        try:
            return real_number(key, float(cells.get(key, "")), low, high)
        except ValueError as error:
            if isinstance(error, SettingError):
                raise
            raise SettingError(f"{key} must be a number, not {cells.get(key, '')!r}") from None

    if not (name := next((cells[key] for key in _NAMES if cells.get(key)), "")):
        raise SettingError("the body has no name; give it one")
    if cells.get("equinox", "J2000").upper() != "J2000":
        raise SettingError(f"the equinox is {cells['equinox']!r}; export elements for J2000")
    e = number("e", 0, 100)
    angles = (number("i", 0, 180), number("om"), number("w"))
    # For a very eccentric orbit, q and tp are more exact than a and ma.
    if cells.get("q") and cells.get("tp") and (e > 0.9 or not cells.get("ma")):
        return SmallBody(
            name, number("q", 0.001, 1000), e, *angles, number("tp", 1e6, 4e6) - _JULIAN_ZERO
        )
    if cells.get("epoch"):
        epoch = number("epoch", 1e6, 4e6) - _JULIAN_ZERO
    elif cells.get("epoch_mjd"):
        epoch = number("epoch_mjd", -1e6, 1e6) - _MODIFIED_ZERO
    else:
        epoch = _calendar_epoch(cells.get("epoch_cal", ""))
    axis = number("a") if cells.get("a") or "q" not in cells else number("q") / (1 - e or math.nan)
    return from_elements(name, axis, e, angles, number("ma"), epoch)


def _calendar_epoch(text: str) -> float:
    day, _, fraction = text.partition(".")
    try:
        return epoch_of(datetime.datetime.fromisoformat(day)) + float(f"0.{fraction}")
    except ValueError:
        raise SettingError(
            "it has no epoch, epoch_mjd or epoch_cal that can be read; give epoch as a Julian date"
        ) from None


def _aliases(cells: Mapping[str, str]) -> set[str]:
    """433 Eros (A898 PA) also goes by each of its three parts, and 67P/Name by both of its."""
    full = cells.get("full_name", "")
    plain = re.sub(r" ?\(.*", "", full)
    pieces = [plain, *re.findall(r"\((.*)\)", full), *re.split("[ /]", plain, maxsplit=1)]
    return {word.lower() for word in (*pieces, *(cells.get(key) for key in _NAMES)) if word}
