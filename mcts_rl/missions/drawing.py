"""Pictures of a mission: a flight's orbits beside a porkchop plot, and a front."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps, dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mcts_rl import charts
from mcts_rl.compile.jit import Array, kernel, local
from mcts_rl.errors import argument, whole_number
from mcts_rl.files import PathLike
from mcts_rl.missions.accounts import SLOWEST_FLYBY
from mcts_rl.missions.arcs import ARC, fly_between
from mcts_rl.missions.flight import ENCOUNTER
from mcts_rl.missions.itinerary import (
    LEAVING,
    MANOEUVRE,
    Event,
    encounters_in,
    path_between,
    title_of,
)
from mcts_rl.missions.mission import Mission
from mcts_rl.missions.orbits import paths
from mcts_rl.missions.orbits.bodies import state
from mcts_rl.missions.orbits.kepler import AU
from mcts_rl.missions.orbits.planets import NAMES, PLANETS
from mcts_rl.missions.orbits.vectors import ZERO, length, vector

_COLOURS = colormaps["tab10"].colors  # type: ignore[attr-defined]
_CROWDED = 4  # an orbit this many times smaller than the largest gets a second, closer view
_NARROWEST = 120  # days on either axis of the porkchop plot
_EPOCH_ZERO = dates.date2num(np.datetime64("2000-01-01"))
_new_arc = local(ARC)


def save_flight(
    mission: Mission, events: Sequence[Event], path: PathLike, porkchop: int | None
) -> None:
    bodies = [event for event in events if event.kind != MANOEUVRE]
    arcs = [pair for pair in itertools.pairwise(bodies) if pair[1].kind != LEAVING]
    if porkchop is None:
        porkchop = next((n for n, (a, b) in enumerate(arcs, 1) if a.body != b.body), 1)
    name = f"{argument('porkchop')}, which counts the flight's arcs,"
    number = whole_number(name, porkchop, 1, len(arcs))
    sizes = [length(event.position) for event in events]
    near = [size * _CROWDED < max(sizes) for size in sizes]
    views = [("Seen from the north", [True] * len(near))]
    views += [("Nearer the Sun", near)] if sum(near) > 1 else []
    rows = -(-len(events) // 4)
    figure = Figure(figsize=(5 * len(views) + 6.5, 5.5 + 0.22 * rows), layout="constrained")
    cost = sum(event.delta_v for event in events)
    over = (
        f", over the budget of {mission.budget:,.0f}" if cost > (mission.budget or np.inf) else ""
    )
    figure.suptitle(f"{charts.plain(mission.name, 80)}: {cost:,.0f} m/s{over}")
    *orbit_axes, porkchop_axes = figure.subplots(
        1, len(views) + 1, width_ratios=[1] * len(views) + [1.1]
    )
    for axes, (heading, shown) in zip(orbit_axes, views, strict=True):
        _draw_orbits(axes, mission, events, shown)
        axes.set_title(heading)
    legend = orbit_axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    _draw_porkchop(figure, porkchop_axes, mission, *arcs[number - 1], len(arcs), number)
    charts.save(figure, path)


def _draw_orbits(axes: Axes, mission: Mission, events: Sequence[Event], shown: list[bool]) -> None:
    """An arc has the colour of the event that it leads to."""
    met = {e._body: e.epoch for e in events if e._body is not None}
    is_tour = sum(body >= PLANETS for body in met) > 3  # their orbits would hide the path
    orbits = {b: paths.orbit(mission.bodies[b], met[b]) for b in met if b < PLANETS or not is_tour}
    for points in orbits.values():
        axes.plot(*points.T[:2], color="0.75", linewidth=0.7)
    axes.plot(0, 0, "o", color="gold", markersize=5)
    visible = list(itertools.compress(events, shown))
    seen = [orbits[e._body] for e in visible if e._body is not None and e._body < PLANETS]
    seen.append(np.array([event.position for event in visible]) / AU)
    for index, (start, end) in enumerate(itertools.pairwise(events), 1):
        points = path_between(start, end)
        style = ":" if end.kind == LEAVING else "-"
        axes.plot(*points.T[:2], style, color=_COLOURS[index % 10], linewidth=1.6)
        seen += [points] if shown[index - 1] and shown[index] else []
    reach = 1.1 * abs(np.concatenate(seen)).max()
    for index, event in enumerate(events):
        place = np.array(event.position[:2]) / AU
        name = charts.plain(title_of(event), 22)
        what = f"{name} {event.kind}" if name else f"manoeuvre of {event.delta_v:,.0f} m/s"
        label = f"{index + 1}. {what}, {event.date}"
        marker = "o" if name else "D"
        axes.plot(*place, marker, color=_COLOURS[index % 10], markeredgecolor="white", label=label)
        if np.hypot(*place) > reach / 8:  # nearer in, the numbers would cover each other
            nearby = sum(
                np.hypot(*(np.array(e.position[:2]) / AU - place)) < reach / 12
                for e in events[:index]
            )
            away = 10 * (1 + nearby // 2) * (-1) ** nearby * place / np.hypot(*place)
            axes.annotate(
                str(index + 1),
                tuple(place),
                tuple(away),
                textcoords="offset points",
                ha="center",
                va="center",
            )
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xlabel="au", ylabel="au", aspect="equal")


@kernel
def _fill_speeds(
    bodies: Array, ends: Array, branches: int, epochs: Array, days: Array, speeds: Array
) -> None:
    """Write the excess speeds on leaving and arriving, of the branch that leaves slowest."""
    here, there = ends[0], ends[1]
    arc = _new_arc()
    for row in range(len(days)):
        for column in range(len(epochs)):
            here.departure = epochs[column]
            there.arrival = epochs[column] + days[row]
            for branch in range(branches):
                there.branch = branch
                fly_between(bodies, here, there, ZERO, arc)
                speed = length(vector(arc.leaving))
                trails = here.body == there.body and speed < SLOWEST_FLYBY
                if arc.exists and not trails and not speed > speeds[0, row, column]:
                    speeds[0, row, column] = speed
                    speeds[1, row, column] = length(vector(arc.arriving))


def _draw_porkchop(
    figure: Figure, axes: Axes, mission: Mission, start: Event, end: Event, arcs: int, number: int
) -> None:
    flown = end.epoch - start.epoch
    limits = mission.stops[0].stay
    is_listed = arcs == len(mission.stops) - 1 and not mission.stops[number].max_flybys
    days = np.linspace(
        *_widened(mission.stops[number].days if is_listed else (flown / 4, 2 * flown), 1), 300
    )
    nearby = (
        np.clip((start.epoch - 1000, start.epoch + 1000), *limits)
        if number == 1
        else (start.epoch - 250, start.epoch + 250)
    )
    epochs = np.linspace(*_widened(tuple(nearby), -np.inf), 400)
    ends = np.zeros(2, ENCOUNTER)
    ends["body"] = (start._body, end._body)
    speeds = np.full((2, len(days), len(epochs)), np.nan)
    _fill_speeds(mission.bodies, ends, mission.branches, epochs, days, speeds)
    leaving, arriving = speeds / 1000

    own = math.dist(start.velocity_out, state(mission.bodies[start._body], start.epoch)[1]) / 1000
    least = min(np.nanmin(leaving, initial=np.inf), own)
    levels = MaxNLocator(14, steps=[1, 2, 5, 10]).tick_values(least, max(least + 6, 1.25 * own))
    filled = axes.contourf(epochs + _EPOCH_ZERO, days, leaving, levels, cmap="viridis_r")
    figure.colorbar(filled, ax=axes, label="excess speed on leaving (km/s)")
    arriving[~(leaving < levels[-1])] = np.nan
    if np.isfinite(arriving).any():
        steps = MaxNLocator(5).tick_values(*np.nanquantile(arriving, (0, 0.8)))
        lines = axes.contour(
            epochs + _EPOCH_ZERO, days, arriving, steps, colors="0.1", linewidths=0.5
        )
        axes.clabel(lines, fontsize=7, fmt="%g")
    mark = start.epoch + _EPOCH_ZERO, flown
    axes.plot(*mark, "*", color="red", markersize=15, markeredgecolor="white", clip_on=False)
    _show_dates(axes)
    axes.set(xlabel="launch date" if number == 1 else "date of leaving", ylabel="days in flight")
    names = " to ".join(charts.plain(title_of(event), 22) for event in (start, end))
    without = ", without manoeuvres" * mission.has_manoeuvres
    axes.set_title(f"{names}{without}\n(lines: excess speed on arrival)")


def _show_dates(axes: Axes) -> None:
    axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(maxticks=8))
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))


def _widened(span: tuple[float, ...], least: float) -> tuple[float, float]:
    spare = max(0.0, _NARROWEST - (span[1] - span[0])) / 2
    return max(span[0] - spare, least), span[1] + spare


def save_front(
    mission: Mission, flights: Sequence[Sequence[Event]], by_days: bool, path: PathLike
) -> None:
    """Where the flights differ in their flybys, each route has a colour."""
    across = "days in flight" if by_days else "launch date"
    figure, axes = charts.new_chart(charts.plain(mission.name), across, "delta-v (m/s)")
    x = np.array(
        [e[-1].epoch - e[0].epoch if by_days else e[0].epoch + _EPOCH_ZERO for e in flights]
    )
    y = np.array([sum(event.delta_v for event in events) for events in flights])
    routes = np.array([_route(events) for events in flights])
    axes.plot(x, y, color="0.75", linewidth=1)
    for route in dict.fromkeys(routes):
        axes.plot(x[routes == route], y[routes == route], "o", label=route)
    if mission.budget is not None:
        axes.axhline(mission.budget, color="0.4", linestyle="--", linewidth=1, label="budget")
    if y.max() > 10 * y.min() > 0:
        axes.set_yscale("log")
    if not by_days:
        _show_dates(axes)
    axes.legend(fontsize=8)
    charts.save(figure, path)


def _route(events: Sequence[Event]) -> str:
    met = encounters_in(events)
    small = sum(event.body not in NAMES for event in met)
    return f"{small} small bodies" if small > 2 else charts.plain(", ".join(map(title_of, met)))
