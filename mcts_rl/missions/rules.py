"""A flight, one choice at a time: when to leave, where to go, and when to arrive.

An action is a slot, counted from the earliest that is open; with several branches, it is
slot * branches + branch. Resonant returns come after those. At a choice of planet it is the planet
to fly by, or ONWARD. At a choice from a catalogue it is a place in the list of targets, or
_NO_MORE.
"""

from typing import Any

from mcts_rl.compile.jit import Array, Record, copy_bytes, inlined, kernel, local, separate
from mcts_rl.missions import returns
from mcts_rl.missions.accounts import ACCOUNT, TRAILING, add_up, price
from mcts_rl.missions.arcs import Arcs, arc_key, arc_to, return_epoch
from mcts_rl.missions.flight import (
    ARRIVAL,
    CHOSEN,
    COMPLETE,
    DEPARTURE,
    ENCOUNTER,
    FAILED,
    PLANET,
    TARGET,
    cost_of,
    is_over,
    kind_at,
    latest,
)
from mcts_rl.missions.grid import ONWARD, TARGETS, Grid, epoch_at
from mcts_rl.missions.mission import ANY, FLYBY, QUICKEST_TURN
from mcts_rl.missions.orbits.bodies import hohmann_days
from mcts_rl.missions.orbits.lambert import revolutions_of
from mcts_rl.missions.orbits.planets import PLANETS
from mcts_rl.missions.orbits.vectors import store, vector
from mcts_rl.missions.targets import Targets, targets_from
from mcts_rl.missions.windows import destination, flyby_window, leg_start, open_slots, window
from mcts_rl.search.hash_table import mixed, with_epoch

_NO_MORE = TARGETS
_ENCOUNTER_BYTES = ENCOUNTER.itemsize
_new_account = local(ACCOUNT)


@separate
def legal(grid: Grid, arcs: Arcs, targets: Targets, flight: Record, actions: Array) -> int:
    """Write the legal actions in rising order, and return how many. There is always one."""
    if flight.phase == TARGET:
        return _legal_targets(
            grid, flight, targets.lists[targets_from(grid, arcs, targets, flight)], actions
        )
    count = 0
    here = latest(flight)
    settings = grid.settings
    if flight.phase == PLANET:
        for body in range(PLANETS):
            if grid.stops[flight.stop].via >> body & 1:
                earliest, last = flyby_window(grid, flight, body)
                actions[count] = body
                count += earliest <= last
        actions[count] = ONWARD
        return count + 1
    slots = open_slots(grid, flight)
    if flight.phase == DEPARTURE:
        for slot in range(slots.size):
            actions[slot] = slot
        return slots.size

    goal = destination(grid, flight)
    start, end = grid.bodies[here.body], grid.bodies[goal]
    # No orbit that reaches a planet has a period under a quarter of the planet's.
    quickest = max(start.period, end.period) / 4
    if settings.chooses_turns:
        quickest = QUICKEST_TURN * hohmann_days(start, end)
    for slot in range(slots.size):
        days = epoch_at(slots, slot) - here.departure
        for branch in range(settings.branches):
            if branch == 0 or days > revolutions_of(branch) * quickest:
                actions[count] = slot * settings.branches + branch
                count += 1
    if settings.first_return and goal == here.body and goal < PLANETS:
        earliest, last = window(grid, flight)
        if flight.heading != ONWARD:
            earliest = here.departure  # a return does not trail its planet
        count = returns.list_returns(grid, here, earliest, last, actions, count)
    return count


@inlined
def _legal_targets(grid: Grid, flight: Record, found: Array, actions: Array) -> int:
    count = 0
    for place in range(TARGETS):
        is_open = cost_of(flight) + found[place].cost <= grid.settings.budget
        for index in range(flight.last):
            is_open &= flight.encounters[index].body != found[place].body
        actions[count] = place
        count += is_open
    goes_on = flight.stop + 1 < len(grid.stops) and _may_end_tour(grid, flight)
    actions[count] = _NO_MORE
    return count + (count == 0 or goes_on)


@inlined
def _may_end_tour(grid: Grid, flight: Record) -> bool:
    return flight.flybys == 0 and flight.visits >= grid.stops[flight.stop].visits[0]


@separate
def play(grid: Grid, arcs: Arcs, targets: Targets, flight: Record, action: int) -> float:
    """Take a legal action. Return its reward: minus the km/s that it costs."""
    here = latest(flight)
    settings = grid.settings
    if flight.phase == PLANET:
        flight.heading = action
        flight.phase = TARGET if destination(grid, flight) == ANY else ARRIVAL
        return 0.0
    if flight.phase == DEPARTURE:
        here.departure = epoch_at(open_slots(grid, flight), action)
        _begin_arc(grid, flight)
        return 0.0
    if flight.phase == TARGET and action == _NO_MORE:
        return _end_tour(grid, flight) if _may_end_tour(grid, flight) else fail(grid, flight)

    there = flight.encounters[flight.last + 1]
    there.body = destination(grid, flight)
    there.halves = 0
    there.is_steered = False
    there.stop = flight.stop if flight.heading == ONWARD else CHOSEN
    there.leg = flight.stop
    if flight.phase == TARGET:
        target = targets.lists[targets_from(grid, arcs, targets, flight)][action]
        there.body, there.arrival, there.branch = target.body, target.arrival, target.branch
    elif 0 < settings.first_return <= action:
        halves, there.branch, is_south = returns.decoded(grid, action)
        there.halves = halves
        there.arrival = return_epoch(grid.bodies[here.body], here.departure, halves)
        returns.aim_return(grid, arcs, flight, there, is_south)
    else:
        there.arrival = epoch_at(open_slots(grid, flight), action // settings.branches)
        there.branch = action % settings.branches
    there.departure = there.arrival
    return _fly_arc(grid, arcs, flight)


@kernel
def follow(grid: Grid, arcs: Arcs, flight: Record, source: Record, count: int) -> None:
    """Take a new flight through the first `count` arcs of `source`, on its dates."""
    for index in range(1, count + 1):
        latest(flight).departure = source.encounters[index - 1].departure
        there = flight.encounters[index]
        copy_bytes(there, source.encounters[index], _ENCOUNTER_BYTES)
        there.departure = there.arrival
        flight.heading = there.body if there.stop == CHOSEN else ONWARD
        if there.leg != flight.stop:
            flight.stop = there.leg
            flight.visits = 0
        _fly_arc(grid, arcs, flight)
        if is_over(flight):
            return


@separate
def _fly_arc(grid: Grid, arcs: Arcs, flight: Record) -> float:
    here, there = latest(flight), flight.encounters[flight.last + 1]
    account = _new_account()
    arc = arc_to(grid.bodies, arcs, here, there)
    if not arc.exists:
        return fail(grid, flight)
    if returns.is_free(here) and kind_at(grid, here) == FLYBY and not returns.is_free(there):
        returns.arrive_facing(grid, flight, vector(arc.leaving))
    price(grid, here, there, vector(flight.arriving), arc, account)
    cost, passed = add_up(grid, flight, flight.last + 1, account)
    penalty = grid.settings.strictness * passed
    if account.parts[TRAILING] > 0 or not cost_of(flight) + cost + penalty <= grid.settings.budget:
        return fail(grid, flight)

    flight.last += 1
    flight.spent += cost
    flight.penalty += penalty
    store(flight.arriving, vector(arc.arriving))
    stop = grid.stops[flight.stop]
    if flight.heading != ONWARD:
        flight.flybys += 1
    else:
        flight.visits += 1
        flight.flybys = 0
        if flight.visits == stop.visits[1]:
            flight.stop += 1
            flight.visits = 0
    if flight.stop < len(grid.stops) and flight.flybys == 0 and stop.stay[1] > 0:
        flight.phase = DEPARTURE
        return -(cost + penalty) / 1000
    return _begin_arc(grid, flight) - (cost + penalty) / 1000


@inlined
def _end_tour(grid: Grid, flight: Record) -> float:
    flight.stop += 1
    flight.visits = 0
    return _begin_arc(grid, flight)


@separate
def _begin_arc(grid: Grid, flight: Record) -> float:
    """Go on to the next arc or, at the end, pay for the visits left out."""
    flight.heading = ONWARD
    if flight.stop == len(grid.stops):
        flight.phase = COMPLETE
        latest(flight).departure = latest(flight).arrival
        flight.penalty += missed_visits_cost(grid, flight)
        return -missed_visits_cost(grid, flight) / 1000
    stop = grid.stops[flight.stop]
    may_choose = flight.flybys < stop.max_flybys
    flight.phase = PLANET if may_choose else TARGET if stop.body == ANY else ARRIVAL
    return 0.0


@separate
def missed_visits_cost(grid: Grid, flight: Record) -> float:
    """The penalty for the visits that the mission's tours allow and the flight has not made."""
    missed = 0
    for stop in grid.stops:
        missed += stop.visits[1] * (stop.visits[1] > 1)
    for index in range(flight.last + 1):
        number = flight.encounters[index].stop
        missed -= number != CHOSEN and grid.stops[number].visits[1] > 1
    return missed * grid.settings.visit_worth


@separate
def fail(grid: Grid, flight: Record) -> float:
    """End the flight, and return the reward.

    It loses the rest of the budget, the worth of every visit, and a budget for each stop missed.
    """
    flight.phase = FAILED
    budgets = 1 + len(grid.stops) - flight.stop
    lost = grid.settings.budget * budgets
    for stop in grid.stops:
        lost += grid.settings.visit_worth * stop.visits[1] * (stop.visits[1] > 1)
    return (cost_of(flight) - lost) / 1000


@inlined
def future_key(grid: Grid, flight: Record) -> Any:
    """Flights with equal keys have the same choices ahead, at the same costs."""
    key = mixed(1, flight.phase + 8 * (flight.heading + 16 * (flight.flybys + 64 * flight.stop)))
    key = with_epoch(key, leg_start(flight))
    here = latest(flight)
    if grid.settings.max_days < 1e9:
        key = with_epoch(key, flight.encounters[0].departure)
    if grid.settings.first_target < len(grid.bodies):
        for index in range(flight.last + 1):
            key = mixed(key, flight.encounters[index].body)
    if kind_at(grid, here) != FLYBY:
        return key
    for index in range(3 * (here.halves > 0)):
        key = with_epoch(key, flight.arriving[index])
    for index in range(4 * returns.is_free(here)):
        key = with_epoch(key, flight.freedom[index])
    return mixed(key, arc_key(flight.encounters[flight.last - 1], here))
