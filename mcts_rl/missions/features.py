"""Features of a choice that cost no Lambert solve of their own.

Times are measured in Hohmann times, angles in turns, and speeds against the planet's own. So one
feature serves every pair of planets whose orbits are in a similar ratio.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, separate
from mcts_rl.games.game import FeatureGroup, product_group
from mcts_rl.missions import returns
from mcts_rl.missions.arcs import Arcs
from mcts_rl.missions.flight import ARRIVAL, PLANET, TARGET, cost_of, kind_at, latest
from mcts_rl.missions.grid import MOST_HALVES, ONWARD, TARGETS, Grid, epoch_at
from mcts_rl.missions.mission import ANY, FLYBY, MAX_REVOLUTIONS, ORBIT
from mcts_rl.missions.orbits.bodies import hohmann_days, longitude
from mcts_rl.missions.orbits.kepler import SUN_MU
from mcts_rl.missions.orbits.lambert import revolutions_of
from mcts_rl.missions.orbits.vectors import length, vector
from mcts_rl.missions.targets import Targets, day_price, targets_from
from mcts_rl.missions.windows import deadline, destination, open_slots

_PAIRS = ("far inward", "inward", "to the same planet", "outward", "well outward", "far outward")
_PAIR_EDGES = np.array([0.4, 0.99, 1.01, 2.2, 6.0])  # in the ratio of the orbits' sizes
_SAME = 2
_SPEED_EDGES = np.array([0.15, 0.22, 0.3, 0.45, 0.7])
_SPEEDS = ("from rest", *(f"flying by at under {e:g} of the planet's speed" for e in _SPEED_EDGES))
_SPEEDS += ("flying by faster",)
_ENDS = ("a flyby", "a last flyby", "a rendezvous", "an orbit")
_COMING = ("leaving", *_PAIRS)
_SIDES = ("left", "right")
_CHOICES = ("no more flybys", "its last flyby", "a flyby")
_ANGLES, _TIMES, _PHASES, _RESONANCES = 24, 32, 24, 104
_TIME_STEPS, _EVEN_TIME = 4, 18  # bins to a doubling; the bin that starts at one Hohmann time
_TURNS = range(MAX_REVOLUTIONS + 1)
_HALVES = [n / 2 for n in range(1, MOST_HALVES + 1)]
_ARCS = ("without a manoeuvre", "with a manoeuvre")
_WAYS = ("passing", "stopping")
_RATIOS, _EVEN_RATIO = 16, 8
_DEARER = 2 ** (_EVEN_RATIO / 12)  # so that the first bin starts at the best target


def _degrees(bins: int) -> list[str]:
    return [f"{360 * index // bins}-{360 * (index + 1) // bins}°" for index in range(bins)]


def _times(step: int) -> list[str]:
    starts = (2 ** ((index - _EVEN_TIME) / _TIME_STEPS) for index in range(0, _TIMES, step))
    return [f"from {start:.2f} Hohmann times" for start in starts]


def _ratios(steps: int, middle: float = 1) -> list[str]:
    return [f"from {middle * 2 ** ((index - _EVEN_RATIO) / steps):.2f}" for index in range(_RATIOS)]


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
    _group(
        "turning",
        "{}, on the {} branch, through {}, {} a turn",
        _PAIRS,
        _SIDES,
        _degrees(12),
        _times(1),
    ),
    _group("turns", "{}, {}, {} whole turns, {}", _PAIRS, _SPEEDS, _TURNS, _ARCS),
    _group(
        "return", "{}, back after exactly {} years and {} whole turns", _SPEEDS, _HALVES, _TURNS
    ),
    _group("target", "{}, {} times as dear as the best target", _WAYS, _ratios(12, _DEARER)),
    _group("neighbours", "{}, its neighbours {} times as far as the best's", _WAYS, _ratios(8)),
    _group("pace", "{}, {} times the share of fuel as of time left", _WAYS, _ratios(3)),
    _group("tour's end", "with {} times the best target's cost in hand", _ratios(2, 4)),
    _group("stay", "leaving a body of the catalogue {} slots late", range(_RATIOS)),
)
_TRANSFER, _AT_SPEED, _RESONANCE, _ENDING, _PHASE, _LATER, _REVOLUTIONS, _PLANET = range(8)
_TURNING, _WHOLE_TURNS, _RETURN, _TARGET, _NEIGHBOURS, _PACE, _TOURS_END, _STAY = range(8, 16)


class SlotFeatures:
    """The name and feature groups that a prior for missions must match. All missions share them."""

    name = title = "trajectory"
    options: ClassVar[dict[str, Any]] = {}
    feature_version = 1
    feature_groups = GROUPS
    first_groups = 8  # the earliest priors have only these


@inlined
def _bin(value: float, edges: Array) -> int:
    index = 0
    for edge in edges:
        index += value > edge
    return index


@inlined
def _pair(start: Record, end: Record) -> int:
    return _bin(end.axis / start.axis, _PAIR_EDGES)


@inlined
def _turn_bin(turns: float, bins: int) -> int:
    return min(int((turns - math.floor(turns)) * bins), bins - 1)


@inlined
def _time_bin(hohmann_times: float) -> int:
    return min(max(math.floor(math.log2(hohmann_times) * _TIME_STEPS) + _EVEN_TIME, 0), _TIMES - 1)


@inlined
def _ratio_bin(above: float, below: float, steps: int) -> int:
    doublings = math.log2(max(above, 1e-9) / max(below, 1e-9))
    return int(min(max(doublings * steps + _EVEN_RATIO, 0.0), _RATIOS - 1.0))


@inlined
def _body_after(grid: Grid, stop: int) -> int:
    """The body that follows a stop, or ANY if there is none or the planner is to choose it."""
    if stop + 1 >= len(grid.stops) or grid.stops[stop + 1].max_flybys > 0:
        return ANY
    return grid.stops[stop + 1].body


@separate
def features(
    grid: Grid,
    arcs: Arcs,
    targets: Targets,
    flight: Record,
    actions: Array,
    count: int,
    teams: Array,
) -> None:
    """Write each action's feature in each of the GROUPS to `teams`, int32 [count, G]."""
    for index in range(count):
        for group in range(teams.shape[1]):
            teams[index, group] = 0
    here = grid.bodies[latest(flight).body]
    speed = 0
    actions = actions[:count]
    if kind_at(grid, latest(flight)) == FLYBY:
        own = math.sqrt(SUN_MU / here.axis)
        speed = 1 + _bin(length(vector(flight.arriving)) / own, _SPEED_EDGES)
    if flight.phase == PLANET:
        _planet_features(grid, flight, here, speed, actions, teams)
    elif flight.phase == TARGET:
        _target_features(
            grid, flight, targets.lists[targets_from(grid, arcs, targets, flight)], actions, teams
        )
    elif flight.phase == ARRIVAL:
        _arrival_features(grid, flight, here, speed, actions, teams)
    elif flight.visits == 0 and grid.stops[flight.stop - 1].body != ANY:
        slots = open_slots(grid, flight)
        for index in range(count):
            _phase_features(
                grid, flight.stop - 1, as_int64(0), epoch_at(slots, actions[index]), teams[index]
            )
    else:
        for index in range(count):
            teams[index, _STAY] = 1 + min(index, _RATIOS - 1)


@separate
def _arrival_features(
    grid: Grid, flight: Record, here: Record, speed: int, actions: Array, teams: Array
) -> None:
    there = grid.bodies[destination(grid, flight)]
    now = latest(flight).departure
    pair = _pair(here, there)
    hohmann = hohmann_days(here, there)
    start = longitude(here, now)
    slots = open_slots(grid, flight)
    settings = grid.settings
    stop = grid.stops[flight.stop]
    ending = 0
    if flight.heading == ONWARD and stop.kind != FLYBY:
        ending = 3 if stop.kind == ORBIT else 2
    elif flight.heading == ONWARD and flight.stop == len(grid.stops) - 1:
        ending = 1
    at_speed = pair * (len(_SPEED_EDGES) + 2) + speed
    known = math.nan
    swept = 0.0
    for index, action in enumerate(actions):
        team = teams[index]
        branch = action % settings.branches
        epoch = epoch_at(slots, action // settings.branches)
        is_return = 0 < settings.first_return <= action
        if is_return:
            halves, branch, _ = returns.decoded(grid, action)
            epoch = now + halves * here.period / 2
            team[_RETURN] = (
                1
                + (speed * MOST_HALVES + halves - 1) * (MAX_REVOLUTIONS + 1)
                + revolutions_of(branch)
            )
        if epoch == known:  # another branch of the same slot
            team[_PHASE], team[_LATER] = teams[index - 1, _PHASE], teams[index - 1, _LATER]
        else:
            known = epoch
            swept = (longitude(there, epoch) - start) % 1
            if flight.heading == ONWARD and stop.stay[1] == 0:
                _phase_features(grid, flight.stop, 1 + pair, epoch, team)
            elif (
                flight.heading != ONWARD
                and flight.flybys + 1 == stop.max_flybys
                and stop.body != ANY
            ):
                team[_PHASE] = _phase_feature(1 + pair, there, grid.bodies[stop.body], epoch)
        if is_return:
            continue
        turns = revolutions_of(branch)
        times = (epoch - now) / hohmann
        angle = _turn_bin(swept, _ANGLES)
        team[_WHOLE_TURNS] = 1 + (at_speed * (MAX_REVOLUTIONS + 1) + turns) * 2 + stop.manoeuvres
        if branch > 0:
            side = pair * 2 + 1 - branch % 2
            team[_REVOLUTIONS] = 1 + side * _TIMES + _time_bin(times / turns)
            team[_TURNING] = (
                1 + (side * 12 + angle // 2) * _TIMES + _time_bin(times / (turns + swept))
            )
            continue
        time = _time_bin(times)
        team[_TRANSFER] = 1 + (pair * _ANGLES + angle) * _TIMES + time
        team[_AT_SPEED] = 1 + (at_speed * 12 + angle // 2) * (_TIMES // 2) + time // 2
        team[_ENDING] = 1 + (pair * 4 + ending) * _TIMES + time
        if pair == _SAME:
            years = min(int(32 * (epoch - now) / here.period), _RESONANCES - 1)
            team[_RESONANCE] = 1 + speed * _RESONANCES + years


@separate
def _phase_feature(coming: int, here: Record, there: Record, epoch: float) -> int:
    """How far past the opposite side `there` is when a Hohmann transfer from `epoch` arrives."""
    lead = longitude(there, epoch + hohmann_days(here, there)) - longitude(here, epoch) - 0.5
    return 1 + (coming * 6 + _pair(here, there)) * _PHASES + _turn_bin(lead, _PHASES)


@separate
def _phase_features(grid: Grid, stop: int, coming: int, epoch: float, team: Array) -> None:
    """Whether the next two bodies are well placed for leaving `stop` at `epoch`."""
    if _body_after(grid, stop) == ANY:
        return
    here, there = grid.bodies[grid.stops[stop].body], grid.bodies[_body_after(grid, stop)]
    team[_PHASE] = _phase_feature(coming, here, there, epoch)
    beyond = _body_after(grid, stop + 1)
    if beyond != ANY and grid.stops[stop + 1].stay[1] == 0:
        days = grid.stops[stop + 1].days
        flown = min(max(hohmann_days(here, there), days[0]), days[1])
        team[_LATER] = _phase_feature(_pair(here, there), there, grid.bodies[beyond], epoch + flown)


@inlined
def _planet_features(
    grid: Grid, flight: Record, here: Record, speed: int, actions: Array, teams: Array
) -> None:
    stop = grid.stops[flight.stop]
    for index in range(len(actions) * (stop.body != ANY)):
        there, choice = stop.body, 0
        if actions[index] != ONWARD:
            there = actions[index]
            choice = min(stop.max_flybys - flight.flybys, 2)
        pairs = _pair(here, grid.bodies[there]) * 6 + _pair(here, grid.bodies[stop.body])
        teams[index, _PLANET] = 1 + (speed * 36 + pairs) * 3 + choice


@inlined
def _target_features(
    grid: Grid, flight: Record, found: Array, actions: Array, teams: Array
) -> None:
    """A target is compared with the best legal one, and with the fuel and time that are left."""
    if actions[0] == TARGETS:
        return
    best = found[actions[0]]
    now = latest(flight).departure
    fuel = grid.settings.budget - cost_of(flight)
    way = 1 + _RATIOS * (grid.stops[flight.stop].kind != FLYBY)
    for index, action in enumerate(actions):
        team = teams[index]
        if action == TARGETS:
            team[_TOURS_END] = 1 + _ratio_bin(fuel, 4 * best.cost, 2)
            continue
        target = found[action]
        team[_TARGET] = way + _ratio_bin(target.rank + 1, _DEARER * (best.rank + 1), 12)
        team[_NEIGHBOURS] = way + _ratio_bin(
            grid.bodies[target.body].spacing, grid.bodies[best.body].spacing, 8
        )
        if day_price(grid, flight) > 0:
            share = (target.arrival - now) / (deadline(grid, flight) - now)
            team[_PACE] = way + _ratio_bin(target.cost / fuel, share, 3)
