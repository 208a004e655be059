"""The limits on a flight's dates."""

import math

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, separate
from mcts_rl.missions.arcs import return_epoch
from mcts_rl.missions.flight import CHOSEN
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.mission import SHORTEST_HOP

# Date 2k is the arrival at encounter k, and 2k + 1 the departure. Date 0 is epoch 0.
_SPAN = np.dtype([("earlier", "i8"), ("later", "i8"), ("fewest", "f8"), ("most", "f8")], align=True)
_SPANS_EACH = 3  # at most, for an encounter
_SLACK = 1e-7  # days by which rounding may pass a bound


def new_spans(encounters: int) -> Array:
    return np.zeros(_SPANS_EACH * encounters, _SPAN)


@inlined
def stays(grid: Grid, flight: Record, index: int) -> bool:
    """Whether an encounter's departure is a date of its own."""
    number = flight.encounters[index].stop
    return index == 0 or (
        index < flight.last and number != CHOSEN and grid.stops[number].stay[1] > 0
    )


@inlined
def date_at(flight: Record, date: int) -> float:
    encounter = flight.encounters[date // 2]
    return encounter.departure if date % 2 else encounter.arrival


@inlined
def _add(spans: Array, count: int, earlier: int, later: int, fewest: float, most: float) -> int:
    span = spans[count]
    span.earlier, span.later, span.fewest, span.most = earlier, later, fewest, most
    return count + 1


@separate
def list_spans(grid: Grid, flight: Record, spans: Array) -> int:
    """Write the limits in the order of their later dates, and return how many."""
    count = as_int64(0)
    leg_start = as_int64(1)
    for index in range(flight.last + 1):
        number = flight.encounters[index].stop
        arrival = 2 * index
        if index and (number == CHOSEN or arrival - 1 != leg_start):
            count = _add(spans, count, arrival - 1, arrival, SHORTEST_HOP, math.inf)
        if number == CHOSEN:
            continue
        stop = grid.stops[number]
        if index:
            count = _add(spans, count, leg_start, arrival, stop.days[0], stop.days[1])
        if index == flight.last:
            count = _add(spans, count, as_int64(1), arrival, -math.inf, grid.settings.max_days)
        if stays(grid, flight, index):
            count = _add(spans, count, arrival, arrival + 1, stop.stay[0], stop.stay[1])
        leg_start = arrival + 1
    return count


@separate
def keep_dates(grid: Grid, flight: Record, spans: Array) -> bool:
    """Move each date within its limits, and each return's to its moment. Say whether that held."""
    for span in spans:
        there = flight.encounters[span.later // 2]
        since = date_at(flight, span.earlier)
        epoch = min(max(date_at(flight, span.later), since + span.fewest), since + span.most)
        if span.later % 2:
            there.departure = epoch
            continue
        if there.halves:
            left = date_at(flight, span.later - 1)
            epoch = return_epoch(grid.bodies[there.body], left, as_int64(there.halves))
        there.arrival = epoch
        if not stays(grid, flight, span.later // 2):
            there.departure = epoch
    for span in spans:
        days = date_at(flight, span.later) - date_at(flight, span.earlier)
        if not span.fewest - _SLACK <= days <= span.most + _SLACK:
            return False
    return True
