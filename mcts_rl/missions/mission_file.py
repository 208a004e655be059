"""Reading a mission's TOML file. Every error names its field."""

import dataclasses
import datetime
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from mcts_rl.errors import (
    FileError,
    SettingError,
    argument,
    nearest,
    real_number,
    unknown,
    whole_number,
)
from mcts_rl.files import PathLike, note_input, shipped_missions
from mcts_rl.missions.catalogue import from_elements, read_catalogue
from mcts_rl.missions.grid import fewest_days
from mcts_rl.missions.mission import (
    ANY,
    FLYBY,
    KINDS,
    LAUNCH,
    MAX_ENCOUNTERS,
    MAX_REVOLUTIONS,
    MAX_SLOTS,
    ORBIT,
    Mission,
    Stop,
    epoch_of,
)
from mcts_rl.missions.orbits import planets
from mcts_rl.missions.orbits.bodies import SmallBody
from mcts_rl.missions.orbits.planets import EARTH, NAMES, PLANETS, RADII
from mcts_rl.records.text import decode

_MOST_BYTES = 2**16
_MOST_FLYBYS = 14
_ALL_DAYS = planets.LAST_EPOCH - planets.FIRST_EPOCH
_COVERED = "the planets' positions are known from 1000-01-01 to 3000-01-01"
_MISSION_KEYS = (
    "name budget resolution revolutions body catalogue max_days min_altitude min_sun_distance "
    "isp mass"
)
_TOP_KEYS = set(_MISSION_KEYS.split()) - {"name", "body"}  # in a leg, those two are other mistakes
_LEG_KEYS = "via max_flybys arrive stay periapsis eccentricity manoeuvres max_vinf visits"
_ANY, _MOST = "any", "most"


def read_mission(source: PathLike, resolution: float | None = None) -> Mission:
    """The mission in a file, or the shipped one of that name. `resolution` overrules its own."""
    path = _find(source)
    try:
        mission = _mission(_load(path), path)
        if resolution is None:
            _check_grid(mission)
    except SettingError as error:
        raise FileError(f"{source}: {error}") from None
    if resolution is not None:
        name = argument("resolution")
        mission = dataclasses.replace(mission, resolution=_resolution(resolution, name))
        _check_grid(mission, name)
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
        f"cannot read the mission {source}: {fault}{nearest(source, shipped)}; give a TOML file "
        f"or one of {', '.join(shipped)}"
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
        raise SettingError(
            "it nests too deeply, or holds too long a number; check the path"
        ) from None


def _table(where: str, given: Any, needed: str, optional: str) -> dict[str, Any]:
    """`given` with its keys in lower case. `needed` and `optional` list keys, between spaces."""
    if not isinstance(given, dict):
        raise SettingError(f"{where} must be a table of keys and values, not {given!r}")
    table: dict[str, Any] = {}
    for key, value in given.items():
        if key.lower() not in (known := f"{needed} {optional}".split()):
            if key.lower() in _TOP_KEYS and where.startswith(("launch", "leg")):
                raise SettingError(
                    f"{where}: {key} is a key of the whole mission; move it above the first table"
                )
            raise SettingError(f"{where}: {unknown('key', key, known)}")
        if key.lower() in table:
            raise SettingError(f"{where} gives {key.lower()} twice; keep one")
        table[key.lower()] = value
    for key in needed.split():
        if key not in table:
            raise SettingError(f"{where} lacks {key}; add it")
    return table


def _mission(document: dict[str, Any], path: Path) -> Mission:
    top = _table("the mission", document, "launch leg", _MISSION_KEYS)
    if not isinstance(name := top.get("name", path.stem), str):
        raise SettingError(f"name must be text in quotes, not {name!r}")
    legs = [top["leg"]] if isinstance(top["leg"], dict) else top["leg"]
    if not isinstance(legs, list) or not legs:
        raise SettingError("leg must be one or more [[leg]] tables")
    if ("isp" in top) != ("mass" in top):
        raise SettingError("isp (s) and mass (kg at launch) go together; give both")
    bodies = _Bodies(top.get("body", {}), top.get("catalogue"), path.parent)
    stops = [_launch(top["launch"], bodies)]
    for number, leg in enumerate(legs, 1):
        stops.append(_leg(f"leg {number}", leg, bodies, is_last=number == len(legs)))
    ranges = {
        "budget": (1, 1e6),
        "max_days": (1, _ALL_DAYS),
        "min_sun_distance": (0, 30),
        "isp": (1, 1e6),
        "mass": (1e-3, 1e9),
    }
    given: dict[str, Any] = {
        key: real_number(key, top[key], *ranges[key]) for key in ranges if key in top
    }
    if "revolutions" in top:
        given["revolutions"] = whole_number("revolutions", top["revolutions"], 0, MAX_REVOLUTIONS)
    mission = Mission(
        name.strip() or path.stem,
        tuple(stops),
        resolution=_resolution(top.get("resolution", Mission.resolution)),
        min_altitudes=_altitudes(top.get("min_altitude", {})),
        small_bodies=tuple(bodies.small),
        catalogued=bodies.catalogued,
        **given,
    )
    return _with_ephemeris(_with_tours(mission))


def _with_tours(mission: Mission) -> Mission:
    """Check the counts of encounters and days, and work out how many visits "most" can mean."""
    if (needed := fewest_days(mission, 0)) > mission.max_days:
        raise SettingError(
            f"max_days is {mission.max_days:g}, but the legs' fewest days and stays make "
            f"{needed:g}; allow at least that"
        )
    tours = [number for number, stop in enumerate(mission.stops) if stop.visits[1] == 0]
    if len(tours) > 1:
        raise SettingError(f'only one leg may have visits = "{_MOST}"; give the others a number')
    stops = list(mission.stops)
    visits = sum(s.visits[1] for s in mission.stops if s.body == ANY)
    for number in tours:
        if mission.budget is None:
            raise SettingError(f'leg {number}: visits = "{_MOST}" needs a budget; add one')
        stop = stops[number]
        most = min(
            (MAX_ENCOUNTERS - mission.max_encounters) // (1 + stop.max_flybys),
            1 + (min(mission.max_days, _ALL_DAYS) - needed) // (stop.days[0] + stop.stay[0]),
            mission.catalogued - visits,
        )
        stops[number] = stop._replace(visits=(1, max(int(most), 1)))
    mission = dataclasses.replace(mission, stops=tuple(stops))
    if (visits := sum(stop.visits[1] for stop in stops if stop.body == ANY)) > mission.catalogued:
        raise SettingError(
            f"the legs visit {visits} bodies of a catalogue of {mission.catalogued}; ask for fewer"
        )
    if mission.max_encounters > MAX_ENCOUNTERS:
        raise SettingError(
            f"the launch, the legs and their max_flybys make {mission.max_encounters} encounters, "
            f"and the limit is {MAX_ENCOUNTERS}; allow fewer"
        )
    return mission


def _with_ephemeris(mission: Mission) -> Mission:
    """One table serves the whole mission, so that no planet jumps."""
    if (past := mission.last_epoch - planets.LONG_LAST_EPOCH) > 0:
        raise SettingError(
            f"the legs' days and stays can reach {past:,.0f} days too far, since {_COVERED}; "
            "allow fewer days, or launch earlier"
        )
    is_short = (
        mission.stops[0].stay[0] >= planets.FIRST_EPOCH and mission.last_epoch <= planets.LAST_EPOCH
    )
    return dataclasses.replace(mission, long_ephemeris=not is_short)


class _Bodies:
    """The bodies that a file may name. Its own come before the catalogue's of the same name."""

    def __init__(self, tables: Any, catalogue: Any, folder: Path) -> None:
        if not isinstance(tables, dict) or not all(isinstance(x, dict) for x in tables.values()):
            raise SettingError("a small body needs a table with its name, such as [body.eros]")
        self.small = [_small_body(name, table) for name, table in tables.items()]
        self._own = [*NAMES, *(_plain(body.name) for body in self.small)]
        for name in self._own[PLANETS:]:
            if name in ("", _ANY) or self._own.count(name) > 1:
                raise SettingError(f"body: the name {name!r} is taken; choose another")
        if not isinstance(catalogue, str | None):
            raise SettingError(f"catalogue must be a CSV file's path in quotes, not {catalogue!r}")
        listed: list[SmallBody] = []
        self._listed: dict[str, list[int]] = {}
        if catalogue is not None:
            try:
                listed, self._listed = read_catalogue(folder / os.path.expanduser(catalogue))
            except FileError as error:
                raise SettingError(f"catalogue: {error}") from None
        self.small = [*self.small, *listed]
        self.catalogued = len(listed)

    def number(self, where: str, given: Any) -> int:
        word = _plain(str(given))
        if word in self._own:
            return self._own.index(word)
        if word == _ANY and not self.catalogued:
            raise SettingError(f'{where}: "{_ANY}" needs a catalogue to choose from; add one')
        if word == _ANY:
            return ANY
        found = [len(self._own) + place for place in self._listed.get(word, [])]
        if len(found) > 1:
            one, other = (self.small[body - PLANETS].name for body in found[:2])
            if one == other:
                raise SettingError(f"{where}: the catalogue gives {one} two orbits; keep one")
            raise SettingError(f"{where}: {given!r} may mean {one} or {other}; give the full name")
        if not found:
            more = "a name or number in the catalogue" if self.catalogued else "add a [body.NAME]"
            kind = "body" if self.small else "planet"
            hint = nearest(given, [*self._own, *self._listed])
            raise SettingError(
                f"{where}: unknown {kind} {given!r}{hint}; choose from {', '.join(self._own)}, "
                f"or {more}"
            )
        return found[0]


def _plain(name: str) -> str:
    return " ".join(name.lower().split())


def _small_body(name: str, given: Any) -> SmallBody:
    where = f"body.{name}"
    table = _table(where, given, "a e i node periapsis mean_anomaly epoch", "")

    def number(key: str, low: float = -1e6, high: float = 1e6) -> float:
        return real_number(key, table[key], low, high)

    try:
        angles = number("i", 0, 180), number("node", -360, 360), number("periapsis", -360, 360)
        orbit = number("a"), number("e", 0, 100), angles, number("mean_anomaly")
        return from_elements(name, *orbit, _epoch("epoch", table["epoch"]))
    except SettingError as error:
        raise SettingError(f"{where}: {error}") from None


def _altitudes(given: Any) -> tuple[tuple[int, float], ...]:
    table = _table("min_altitude", given, "", " ".join(NAMES))
    for name, metres in table.items():
        if 0 < real_number(f"min_altitude: {name}", metres, 0, 1e11) < 10_000:
            raise SettingError(
                f"min_altitude: {name} is in metres; for {metres:g} km, write {metres:g}e3"
            )
    return tuple(sorted((NAMES.index(name), float(metres)) for name, metres in table.items()))


def _launch(given: Any, bodies: _Bodies) -> Stop:
    table = _table("launch", given, "body window", "free_vinf max_vinf max_declination")
    first, last = (
        _epoch("launch: window", end) for end in _ends("launch: window", table["window"])
    )
    if first > last:
        raise SettingError("launch: window ends before it begins; put the earlier date first")
    if _plain(str(table["body"])) == _ANY:
        raise SettingError("launch: body must be one body; name it")
    body = bodies.number("launch: body", table["body"])
    if "max_declination" in table and body != EARTH:
        raise SettingError("launch: max_declination is from Earth's equator; leave it out")
    ranges = {"free_vinf": 1e6, "max_vinf": 1e6, "max_declination": 90}
    limits: dict[str, Any] = {
        key: real_number(f"launch: {key}", table[key], 0, ranges[key])
        for key in ranges
        if key in table
    }
    return Stop(body, LAUNCH, stay=(first, last), **limits)


def _leg(where: str, given: Any, bodies: _Bodies, is_last: bool) -> Stop:
    table = _table(where, given, "to days", _LEG_KEYS)
    kind = FLYBY + _word(f"{where}: arrive", table.get("arrive", "flyby"), "arrival", KINDS[FLYBY:])
    stop = Stop(
        bodies.number(f"{where}: to", table["to"]),
        kind,
        _days(f"{where}: days", table["days"], 1),
        manoeuvres=whole_number(f"{where}: manoeuvres", table.get("manoeuvres", 0), 0, 1),
    )
    if "max_vinf" in table:
        stop = stop._replace(max_vinf=real_number(f"{where}: max_vinf", table["max_vinf"], 0, 1e6))
    if "visits" in table:
        if stop.body != ANY:
            raise SettingError(f'{where}: visits needs to = "{_ANY}", and a catalogue; give both')
        stop = stop._replace(visits=_visits(where, table["visits"]))
    if kind == ORBIT and not 0 <= stop.body < PLANETS:
        raise SettingError(f'{where}: a small body has no mass to orbit; use arrive = "rendezvous"')

    via = [table["via"]] if isinstance(table.get("via"), str) else table.get("via", [])
    if not isinstance(via, list):
        raise SettingError(f'{where}: via must list planets, as in ["venus"], not {via!r}')
    flyby_planets = tuple(sorted({_word(f"{where}: via", name) for name in via}))
    most = table.get("max_flybys", len(flyby_planets))
    most = whole_number(f"{where}: max_flybys", most, 0, _MOST_FLYBYS)
    if most and not flyby_planets:
        raise SettingError(f"{where}: max_flybys needs via, the planets to choose among; add it")
    stop = stop._replace(via=flyby_planets if most else (), max_flybys=most)

    if "stay" in table:
        if kind == FLYBY:
            raise SettingError(f'{where}: stay needs arrive = "orbit" or "rendezvous"; add it')
        if is_last and stop.visits == (1, 1):
            raise SettingError(f"{where}: stay needs a leg after it; add one, or leave stay out")
        stop = stop._replace(stay=_days(f"{where}: stay", table["stay"], 0))
    for key in ("periapsis", "eccentricity"):
        if (key in table) != (kind == ORBIT):
            raise SettingError(f'{where}: {key} and arrive = "orbit" go together; give both')
    return _with_orbit(where, stop, table) if kind == ORBIT else stop


def _visits(where: str, given: Any) -> tuple[int, int]:
    """The fewest and most visits. For "most" the latter is 0, until `_with_tours` sets it."""
    if isinstance(given, str) and _plain(given) == _MOST:
        return 1, 0
    count = whole_number(f'{where}: visits, if not "{_MOST}",', given, 1, MAX_ENCOUNTERS - 1)
    return count, count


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
    if not planets.LONG_FIRST_EPOCH <= epoch <= planets.LONG_LAST_EPOCH:
        raise SettingError(
            f"{where} has {moment.date()}, but {_COVERED}; choose a date within them"
        )
    return epoch


def _resolution(given: Any, name: str = "resolution") -> float:
    return real_number(f"{name} (degrees a slot)", given, 0.1, 90)


def _check_grid(mission: Mission, name: str = "resolution") -> None:
    """Refuse a choice among too many slots. `name` is the caller's word for the resolution."""
    for number, stop in enumerate(mission.stops):
        fields = (f"leg {number}: days", f"leg {number}: stay" if number else "launch: window")
        arrivals, departures = mission.most_slots(stop)
        counts = arrivals * (2 * (mission.revolutions or 0) + 1), departures
        for field, count in zip(fields, counts, strict=True):
            if count > MAX_SLOTS:
                raise SettingError(
                    f"{field} offers {count:,} slots at resolution {mission.resolution:g}, and "
                    f"the limit is {MAX_SLOTS:,}; narrow it, or give a larger {name}"
                )
