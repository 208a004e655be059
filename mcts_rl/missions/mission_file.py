"""Reading a mission's TOML file. Every complaint names its field."""

import dataclasses
import datetime
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from mcts_rl.errors import FileError, SettingError, real_number, unknown, whole_number
from mcts_rl.files import PathLike, note_input, shipped_missions
from mcts_rl.missions.mission import (
    FLYBY,
    KINDS,
    LAUNCH,
    MAX_ENCOUNTERS,
    MAX_SLOTS,
    ORBIT,
    Mission,
    Stop,
    date_of,
    epoch_of,
)
from mcts_rl.missions.orbits.planets import FIRST_EPOCH, LAST_EPOCH, NAMES, RADII
from mcts_rl.records.text import decode

_MOST_BYTES = 2**16
_ALL_DAYS = LAST_EPOCH - FIRST_EPOCH
_COVERED = "the planets' positions are known from 1800-01-01 to 2050-01-01"


def read_mission(source: PathLike, resolution: float | None = None) -> Mission:
    """The mission in a file, or the shipped one of that name. `resolution` overrules its own."""
    path = _find(source)
    try:
        mission = _mission(_load(path), path.stem)
        if resolution is None:
            _check_grid(mission)
    except SettingError as error:
        raise FileError(f"{source}: {error}") from None
    if resolution is not None:
        mission = dataclasses.replace(mission, resolution=_resolution(resolution))
        _check_grid(mission)
    return mission


def _find(source: PathLike) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise SettingError(f"a mission is a file's path or a shipped name, not {source!r}")
    if os.path.isfile(path := os.path.expanduser(source)):
        return Path(path)
    shipped = shipped_missions()
    for name, file in shipped.items():
        if re.sub(r"[-_ ]", "", str(source).lower()) == name.replace("-", ""):
            return file
    fault = "it is not an ordinary file" if os.path.exists(path) else "there is no such file"
    raise FileError(
        f"cannot read the mission {source}: {fault}; give a TOML file or one of "
        + ", ".join(shipped)
    )


def _load(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise FileError(f"cannot read the mission {path}: {error.strerror}") from error
    if len(data) > _MOST_BYTES:
        raise SettingError(f"a mission file has at most {_MOST_BYTES:,} bytes; check the path")
    note_input(path)
    text = decode(data)
    try:
        return tomllib.loads(re.sub("\r+\n?", "\n", text))
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        lines = re.split("\r+\n?|\n", text)
        quoted = f": {lines[int(place[1]) - 1].strip()[:80]!r}" if place else ""
        raise SettingError(f"it is not valid TOML: {error}{quoted}") from None
    except (RecursionError, ValueError):
        raise SettingError("it nests too deeply, or holds too long a number") from None


def _table(where: str, given: Any, needed: str, optional: str) -> dict[str, Any]:
    """`given` with its keys in lower case. The last two arguments list keys, between spaces."""
    if not isinstance(given, dict):
        raise SettingError(f"{where} must be a table of keys and values, not {given!r}")
    table: dict[str, Any] = {}
    for key, value in given.items():
        if key.lower() not in (known := f"{needed} {optional}".split()):
            raise SettingError(f"{where}: {unknown('key', key, known)}")
        if key.lower() in table:
            raise SettingError(f"{where} gives {key.lower()} twice; keep one")
        table[key.lower()] = value
    for key in needed.split():
        if key not in table:
            raise SettingError(f"{where} lacks {key}; add it")
    return table


def _mission(document: dict[str, Any], stem: str) -> Mission:
    top = _table("the mission", document, "launch leg", "name budget resolution revolutions")
    if not isinstance(name := top.get("name", stem), str):
        raise SettingError(f"name must be text in quotes, not {name!r}")
    legs = [top["leg"]] if isinstance(top["leg"], dict) else top["leg"]
    if not isinstance(legs, list) or not legs:
        raise SettingError("leg must be one or more [[leg]] tables")
    stops = [_launch(top["launch"])]
    latest = stops[0].stay[1]
    for number, leg in enumerate(legs, 1):
        stops.append(stop := _leg(f"leg {number}", leg, is_last=number == len(legs)))
        for key, (_, most) in (("days", stop.days), ("stay", stop.stay)):
            if (latest := latest + most) > LAST_EPOCH:
                raise SettingError(
                    f"leg {number}: {key} can reach {date_of(latest)}, but {_COVERED}; "
                    "allow fewer days, or launch earlier"
                )
    mission = Mission(
        name.strip() or stem,
        tuple(stops),
        real_number("budget", top["budget"], 1, 1e6) if "budget" in top else None,
        _resolution(top.get("resolution", Mission.resolution)),
        whole_number("revolutions", top.get("revolutions", 0), 0, 10),
    )
    if mission.max_encounters > MAX_ENCOUNTERS:
        raise SettingError(
            f"the launch, the legs and their max_flybys make {mission.max_encounters} encounters, "
            f"and the limit is {MAX_ENCOUNTERS}; allow fewer"
        )
    return mission


def _launch(given: Any) -> Stop:
    table = _table("launch", given, "body window", "free_vinf")
    first, last = (
        _epoch("launch: window", end) for end in _ends("launch: window", table["window"])
    )
    if first > last:
        raise SettingError("launch: window ends before it begins; put the earlier date first")
    free = real_number("launch: free_vinf", table.get("free_vinf", 0), 0, 1e6)
    return Stop(_word("launch: body", table["body"]), LAUNCH, stay=(first, last), free_vinf=free)


def _leg(where: str, given: Any, is_last: bool) -> Stop:
    table = _table(where, given, "to days", "via max_flybys arrive stay periapsis eccentricity")
    kind = FLYBY + _word(f"{where}: arrive", table.get("arrive", "flyby"), "arrival", KINDS[FLYBY:])
    stop = Stop(_word(f"{where}: to", table["to"]), kind, _days(f"{where}: days", table["days"], 1))

    via = [table["via"]] if isinstance(table.get("via"), str) else table.get("via", [])
    if not isinstance(via, list):
        raise SettingError(f'{where}: via must list planets, as in ["venus"], not {via!r}')
    bodies = tuple(sorted({_word(f"{where}: via", name) for name in via}))
    most = table.get("max_flybys", len(bodies))
    most = whole_number(f"{where}: max_flybys", most, 0, MAX_ENCOUNTERS - 2)
    if most and not bodies:
        raise SettingError(f"{where}: max_flybys needs via, the planets to choose among; add it")
    stop = stop._replace(via=bodies if most else (), max_flybys=most)

    if "stay" in table:
        if kind == FLYBY:
            raise SettingError(f'{where}: stay needs arrive = "orbit" or "rendezvous"; add it')
        if is_last:
            raise SettingError(f"{where}: stay needs a leg after it; add one, or leave stay out")
        stop = stop._replace(stay=_days(f"{where}: stay", table["stay"], 0))
    for key in ("periapsis", "eccentricity"):
        if (key in table) != (kind == ORBIT):
            raise SettingError(f'{where}: {key} and arrive = "orbit" go together; give both')
    return _with_orbit(where, stop, table) if kind == ORBIT else stop


def _with_orbit(where: str, stop: Stop, table: dict[str, Any]) -> Stop:
    periapsis = real_number(f"{where}: periapsis", table["periapsis"], 0, 1e12)
    if periapsis < RADII[stop.body]:
        raise SettingError(
            f"{where}: periapsis lies inside {NAMES[stop.body].title()}; give it in metres from "
            f"the centre, so at least {RADII[stop.body]:.0f}"
        )
    eccentricity = real_number(f"{where}: eccentricity", table["eccentricity"], 0, 1)
    return stop._replace(periapsis=periapsis, eccentricity=eccentricity)


def _word(where: str, given: Any, kind: str = "planet", known: tuple[str, ...] = NAMES) -> int:
    if not isinstance(given, str) or given.strip().lower() not in known:
        raise SettingError(f"{where}: {unknown(kind, given, known)}")
    return known.index(given.strip().lower())


def _ends(where: str, given: Any) -> list[Any]:
    """A lone value is both ends of a range."""
    if isinstance(given, list) and len(given) not in (1, 2):
        raise SettingError(f"{where} must be [first, last], not {len(given)} values")
    return [given[0], given[-1]] if isinstance(given, list) else [given, given]


def _days(where: str, given: Any, least: float) -> tuple[float, float]:
    fewest, most = (real_number(where, end, least, _ALL_DAYS) for end in _ends(where, given))
    if fewest > most:
        raise SettingError(f"{where} is reversed; write [{most:g}, {fewest:g}]")
    return fewest, most


def _epoch(where: str, given: Any) -> float:
    try:
        text = given.strip() if isinstance(given, str) else given.isoformat()
        moment = datetime.datetime.fromisoformat(text)
    except (AttributeError, ValueError):
        raise SettingError(f"{where} takes dates such as 2020-07-30, not {given!r}") from None
    offset = (moment.utcoffset() or datetime.timedelta()) / datetime.timedelta(days=1)
    epoch = epoch_of(moment.replace(tzinfo=None)) - offset
    if not FIRST_EPOCH <= epoch <= LAST_EPOCH:
        raise SettingError(
            f"{where} has {moment.date()}, but {_COVERED}; choose a date within them"
        )
    return epoch


def _resolution(given: Any) -> float:
    return real_number("resolution (degrees a slot)", given, 0.1, 90)


def _check_grid(mission: Mission) -> None:
    for number, stop in enumerate(mission.stops):
        fields = (f"leg {number}: days", f"leg {number}: stay" if number else "launch: window")
        for field, count in zip(fields, mission.most_slots(stop), strict=True):
            if count > MAX_SLOTS:
                raise SettingError(
                    f"{field} offers {count:,} slots at resolution {mission.resolution:g}, and "
                    f"the limit is {MAX_SLOTS:,}; narrow it, or give a larger resolution"
                )
