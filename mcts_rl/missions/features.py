"""Features of a choice that cost no Lambert solve.

Times are measured in Hohmann times, angles in turns, and speeds against the planet's own. So one
feature serves every pair of planets whose orbits are in a like ratio.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel
from mcts_rl.games.game import FeatureGroup, product_group
from mcts_rl.missions.grid import ONWARD, Grid, epoch_at
from mcts_rl.missions.mission import FLYBY, ORBIT
from mcts_rl.missions.orbits.lambert import revolutions_of
from mcts_rl.missions.orbits.planets import AXES, PERIODS, SUN_MU, hohmann_days, longitude
from mcts_rl.missions.orbits.vectors import length, vector
from mcts_rl.missions.rules import ARRIVAL, PLANET, destination, kind_at, open_slots

_PAIRS = ("far inward", "inward", "to the same planet", "outward", "well outward", "far outward")
_PAIR_EDGES = np.array([0.4, 0.99, 1.01, 2.2, 6.0])  # in the ratio of the orbits' sizes
_SAME = 2
_SPEED_EDGES = np.array([0.15, 0.22, 0.3, 0.45, 0.7])
_SPEEDS = ("from rest", *(f"flying by at under {e:g} of the planet's speed" for e in _SPEED_EDGES))
_SPEEDS += ("flying by faster",)
_ENDS = ("a flyby", "a last flyby", "a rendezvous", "an orbit")
_COMING, _SIDES = ("leaving", *_PAIRS), ("left", "right")
_CHOICES = ("no more flybys", "its last flyby", "a flyby")
_ANGLES, _TIMES, _PHASES, _RESONANCES = 24, 32, 24, 104
_TIME_STEPS, _EVEN_TIME = 4, 18  # bins to a doubling; the bin that starts at one Hohmann time
_UNKNOWN = -1


def _degrees(bins: int) -> list[str]:
    return [f"{360 * index // bins}-{360 * (index + 1) // bins}°" for index in range(bins)]


def _times(step: int) -> list[str]:
    starts = (2 ** ((index - _EVEN_TIME) / _TIME_STEPS) for index in range(0, _TIMES, step))
    return [f"from {start:.2f} Hohmann times" for start in starts]


def _group(name: str, words: str, *choices: Sequence[Any]) -> FeatureGroup:
    return product_group(name, words, *choices, absent="does not apply")


GROUPS = (
    _group("transfer", "{}, through {}, {}", _PAIRS, _degrees(_ANGLES), _times(1)),
    _group("transfer at speed", "{}, {}, through {}, {}", _PAIRS, _SPEEDS, _degrees(12), _times(2)),
    _group("resonance", "{}, back after {} years", _SPEEDS, [i / 32 for i in range(_RESONANCES)]),
    _group("ending", "{}, to {}, {}", _PAIRS, _ENDS, _times(1)),
    _group("phase", "{}, next {}, {} past Hohmann's phase", _COMING, _PAIRS, _degrees(_PHASES)),
    _group(
        "later phase", "{}, then {}, {} past Hohmann's phase", _PAIRS, _PAIRS, _degrees(_PHASES)
    ),
    _group("revolutions", "{}, on the {} branch, {} a revolution", _PAIRS, _SIDES, _times(1)),
    _group("planet", "{}, {}, with the stop {}, {}", _SPEEDS, _PAIRS, _PAIRS, _CHOICES),
)
_TRANSFER, _AT_SPEED, _RESONANCE, _ENDING, _PHASE, _LATER, _REVOLUTIONS, _PLANET = range(8)


class SlotFeatures:
    """What a prior for missions is checked against. It fits every mission."""

    name = title = "trajectory"
    options: ClassVar[dict[str, Any]] = {}
    feature_version, feature_groups = 1, GROUPS


@inlined
def _bin(value: float, edges: Array) -> int:
    index = 0
    for edge in edges:
        index += value > edge
    return index


@inlined
def _pair(start: int, end: int) -> int:
    return _bin(AXES[end] / AXES[start], _PAIR_EDGES)


@inlined
def _turn_bin(turns: float, bins: int) -> int:
    return min(int((turns - math.floor(turns)) * bins), bins - 1)


@inlined
def _time_bin(hohmann_times: float) -> int:
    return min(max(math.floor(math.log2(hohmann_times) * _TIME_STEPS) + _EVEN_TIME, 0), _TIMES - 1)


@inlined
def _phase_bin(start: int, end: int, epoch: float) -> int:
    """How far past the opposite side `end` is when a Hohmann transfer from `epoch` gets there."""
    arrival = epoch + hohmann_days(start, end)
    return _turn_bin(longitude(end, arrival) - longitude(start, epoch) - 0.5, _PHASES)


@inlined
def _planet_after(grid: Grid, stop: int) -> int:
    """The planet that follows a stop, unless the planner is to choose it."""
    if stop + 1 >= len(grid.stops) or grid.stops[stop + 1].max_flybys > 0:
        return _UNKNOWN
    return grid.stops[stop + 1].body


@kernel
def features(grid: Grid, flight: Record, actions: Array, count: int, teams: Array) -> None:
    """Write each action's feature in each of the GROUPS to `teams`, int32 [count, G]."""
    for index in range(count):
        for group in range(teams.shape[1]):
            teams[index, group] = 0
    here, speed = as_int64(flight.bodies[flight.last]), 0
    if kind_at(grid, flight, flight.last) == FLYBY:
        own = math.sqrt(SUN_MU / AXES[here])
        speed = 1 + _bin(length(vector(flight.arriving)) / own, _SPEED_EDGES)
    if flight.phase == PLANET:
        return _planet_features(grid, flight, here, speed, actions, count, teams)

    slots = open_slots(grid, flight)
    if flight.phase != ARRIVAL:
        for index in range(count):
            epoch = epoch_at(slots, actions[index])
            _phase_features(grid, flight.stop - 1, 0, epoch, teams[index])
        return None

    there, now = destination(grid, flight), flight.departures[flight.last]
    pair, hohmann, start = _pair(here, there), hohmann_days(here, there), longitude(here, now)
    stop, ending = grid.stops[flight.stop], 0
    if flight.heading == ONWARD and stop.kind != FLYBY:
        ending = 3 if stop.kind == ORBIT else 2
    elif flight.heading == ONWARD and flight.stop == len(grid.stops) - 1:
        ending = 1
    for index in range(count):
        team, branch = teams[index], actions[index] % grid.branches
        epoch = epoch_at(slots, actions[index] // grid.branches)
        if branch > 0:
            time = _time_bin((epoch - now) / hohmann / revolutions_of(branch))
            team[_REVOLUTIONS] = 1 + (pair * 2 + 1 - branch % 2) * _TIMES + time
        else:
            time = _time_bin((epoch - now) / hohmann)
            angle = _turn_bin(longitude(there, epoch) - start, _ANGLES)
            team[_TRANSFER] = 1 + (pair * _ANGLES + angle) * _TIMES + time
            coarse = (pair * (len(_SPEED_EDGES) + 2) + speed) * 12 + angle // 2
            team[_AT_SPEED] = 1 + coarse * (_TIMES // 2) + time // 2
            team[_ENDING] = 1 + (pair * 4 + ending) * _TIMES + time
            if pair == _SAME:
                years = min(int(32 * (epoch - now) / PERIODS[here]), _RESONANCES - 1)
                team[_RESONANCE] = 1 + speed * _RESONANCES + years
        if flight.heading == ONWARD and stop.stay[1] == 0:
            _phase_features(grid, flight.stop, 1 + pair, epoch, team)
        elif flight.heading != ONWARD and flight.flybys + 1 == stop.max_flybys:
            team[_PHASE] = _phase_feature(1 + pair, there, stop.body, epoch)
    return None


@inlined
def _phase_feature(coming: int, here: int, there: int, epoch: float) -> int:
    return 1 + (coming * 6 + _pair(here, there)) * _PHASES + _phase_bin(here, there, epoch)


@inlined
def _phase_features(grid: Grid, stop: int, coming: int, epoch: float, team: Array) -> None:
    """Whether the next two planets are well placed for leaving `stop` at `epoch`."""
    here, there = grid.stops[stop].body, _planet_after(grid, stop)
    if there == _UNKNOWN:
        return
    team[_PHASE] = _phase_feature(coming, here, there, epoch)
    beyond = _planet_after(grid, stop + 1)
    if beyond != _UNKNOWN and grid.stops[stop + 1].stay[1] == 0:
        days = grid.stops[stop + 1].days
        flown = min(max(hohmann_days(here, there), days[0]), days[1])
        team[_LATER] = _phase_feature(_pair(here, there), there, beyond, epoch + flown)


@inlined
def _planet_features(
    grid: Grid, flight: Record, here: int, speed: int, actions: Array, count: int, teams: Array
) -> None:
    stop = grid.stops[flight.stop]
    for index in range(count):
        there, choice = stop.body, 0
        if actions[index] != ONWARD:
            there, choice = actions[index], min(stop.max_flybys - flight.flybys, 2)
        pairs = _pair(here, there) * 6 + _pair(here, stop.body)
        teams[index, _PLANET] = 1 + (speed * 36 + pairs) * 3 + choice
