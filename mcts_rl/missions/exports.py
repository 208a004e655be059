"""A flight's events as a CSV table, and its path as a CCSDS Orbit Ephemeris Message."""

import datetime
import itertools
import math
import re
from collections.abc import Sequence
from typing import Any

from mcts_rl.files import PathLike, write_atomically, write_csv
from mcts_rl.missions.itinerary import LEAVING, Event, leaving_state
from mcts_rl.missions.mission import Mission, moment_of
from mcts_rl.missions.orbits.bodies import state
from mcts_rl.missions.orbits.burns import equatorial
from mcts_rl.missions.orbits.kepler import DAY, propagate
from mcts_rl.printing import plain_data

_DEGREE = 7  # of the polynomials that a reader should interpolate with


def write_events(events: Sequence[Event], path: PathLike) -> None:
    rows = []
    for event in events:
        row: dict[str, Any] = {}
        for name, value in plain_data(event).items():
            if isinstance(value, list):
                row |= {f"{name}_{axis}": x for axis, x in zip("xyz", value, strict=True)}
            else:
                row[name] = value
        rows.append(row)
    write_csv(path, rows)


def write_ephemeris(mission: Mission, events: Sequence[Event], path: PathLike) -> None:
    """Version 2 of the text form (CCSDS 502.0-B), with a segment between each two events."""
    name = " ".join(re.sub(r"[^!-~]", " ", mission.name).split())[:80] or "UNKNOWN"
    now = datetime.datetime.now(datetime.UTC)
    lines = [
        "CCSDS_OEM_VERS = 2.0",
        f"CREATION_DATE = {now:%Y-%m-%dT%H:%M:%S}",
        "ORIGINATOR = MCTS-RL",
    ]
    for start, end in itertools.pairwise(events):
        if end.epoch - start.epoch < 1 / DAY:
            continue
        lines += [
            "",
            "META_START",
            f"COMMENT From the {start.kind} to the {end.kind}",
            f"OBJECT_NAME = {name}",
            "OBJECT_ID = UNKNOWN",
            "CENTER_NAME = SUN",
            "REF_FRAME = EME2000",
            "TIME_SYSTEM = TDB",
            f"START_TIME = {_time(start.epoch)}",
            f"STOP_TIME = {_time(end.epoch)}",
            "INTERPOLATION = LAGRANGE",
            f"INTERPOLATION_DEGREE = {_DEGREE}",
            "META_STOP",
            "",
        ]
        steps = max(math.ceil(end.epoch - start.epoch), _DEGREE)
        for step in range(steps + 1):
            epoch = (
                end.epoch
                if step == steps
                else start.epoch + (end.epoch - start.epoch) * step / steps
            )
            if end.kind == LEAVING:
                position, velocity = state(mission.bodies[end._body], epoch)
            else:
                position, velocity = propagate(leaving_state(start), (epoch - start.epoch) * DAY)
            numbers = [f"{x / 1000:.4f}" for x in equatorial(position)]
            numbers += [f"{x / 1000:.10f}" for x in equatorial(velocity)]
            lines.append(" ".join([_time(epoch), *numbers]))
    write_atomically(path, "\n".join([*lines, ""]).encode())


def _time(epoch: float) -> str:
    return moment_of(epoch).isoformat(timespec="microseconds")
