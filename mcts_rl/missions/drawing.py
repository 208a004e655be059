"""A planned mission: its orbits, and the porkchop plot of its first arc."""

import itertools
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps, dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mcts_rl.compile.jit import Array, Record, as_int64, kernel, new_record
from mcts_rl.missions.arcs import Arcs, arc_to, new_arcs
from mcts_rl.missions.itinerary import LEAVING, Event, path_between
from mcts_rl.missions.mission import SHORTEST_HOP
from mcts_rl.missions.orbits import paths
from mcts_rl.missions.orbits.planets import AXES, FIRST_EPOCH, LAST_EPOCH, NAMES
from mcts_rl.missions.orbits.vectors import length
from mcts_rl.missions.planning import MissionPlan
from mcts_rl.missions.rules import FLIGHT


def excess_speeds(bodies: tuple[int, int], branch: int, epochs: Array, days: Array) -> Array:
    """float64 [2, days, epochs]: on leaving and on arrival, in m/s, or NaN if there is no arc."""
    flight, speeds = new_record(FLIGHT), np.full((2, len(days), len(epochs)), np.nan)
    flight["bodies"][:2], flight["branches"][1] = bodies, branch
    _fill(new_arcs(0), flight, epochs, days, speeds)
    return speeds


@kernel
def _fill(arcs: Arcs, flight: Record, epochs: Array, days: Array, speeds: Array) -> None:
    for row in range(len(days)):
        for column in range(len(epochs)):
            flight.departures[0], flight.arrivals[1] = epochs[column], epochs[column] + days[row]
            exists, leaving, arriving = arc_to(arcs, flight, as_int64(1))
            if exists:
                speeds[0, row, column], speeds[1, row, column] = length(leaving), length(arriving)


_COLOURS = colormaps["tab10"].colors  # type: ignore[attr-defined]
_CROWDED = 4  # an orbit this many times smaller than the largest gets a closer look
_NARROWEST = 120  # days on either axis of the porkchop plot


def draw(plan: MissionPlan) -> Figure:
    sizes = [AXES[NAMES.index(event.body)] for event in plan.events]
    near = [size * _CROWDED < max(sizes) for size in sizes]
    views = [("Seen from the north", [True] * len(near))]
    views += [("Nearer the Sun", near)] if sum(near) > 1 else []
    figure = Figure(figsize=(5 * len(views) + 6.5, 6), layout="constrained")
    name = textwrap.shorten("".join(c if c.isprintable() else " " for c in plan.name), 80)
    over = "" if plan.within_budget else f", over the budget of {plan.budget:,.0f}"
    figure.suptitle(f"{name}: {plan.delta_v:,.0f} m/s{over}", parse_math=False)
    *skies, chop = figure.subplots(1, len(views) + 1, width_ratios=[1] * len(views) + [1.1])
    for axes, (heading, shown) in zip(skies, views, strict=True):
        _draw_orbits(axes, plan.events, shown)
        axes.set_title(heading)
    figure.legend(
        *skies[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    _draw_porkchop(figure, chop, plan)
    return figure


def _draw_orbits(axes: Axes, events: Sequence[Event], shown: list[bool]) -> None:
    """An arc has the colour of the event that it leads to."""
    orbits = {e.body: paths.orbit(NAMES.index(e.body), e.epoch) for e in events}
    for points in orbits.values():
        axes.plot(*points.T[:2], color="0.75", linewidth=0.7)
    axes.plot(0, 0, "o", color="gold", markersize=5)
    seen = [orbits[event.body] for event in itertools.compress(events, shown)]
    for index, (start, end) in enumerate(itertools.pairwise(events), 1):
        points, style = path_between(start, end), ":" if end.kind == LEAVING else "-"
        axes.plot(*points.T[:2], style, color=_COLOURS[index % 10], linewidth=1.6)
        seen += [points] if shown[index - 1] and shown[index] else []
    reach = 1.1 * abs(np.concatenate(seen)).max()
    for index, event in enumerate(events):
        place = paths.place(NAMES.index(event.body), event.epoch)[:2]
        label = f"{index + 1}. {event.body.title()} {event.kind}, {event.date}"
        axes.plot(*place, "o", color=_COLOURS[index % 10], markeredgecolor="white", label=label)
        if np.hypot(*place) > reach / 8:  # nearer in, the numbers would cover each other
            away = 10 * place / np.hypot(*place) * (-1) ** index
            axes.annotate(
                str(index + 1),
                tuple(place),
                tuple(away),
                textcoords="offset points",
                ha="center",
                va="center",
            )
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xlabel="au", ylabel="au", aspect="equal")


def _draw_porkchop(figure: Figure, axes: Axes, plan: MissionPlan) -> None:
    (launch, arrival, *_), (start, stop, *_) = plan.events, plan._mission.stops
    flown = arrival.epoch - launch.epoch
    limits = (SHORTEST_HOP, min(2.5 * flown, stop.days[1])) if stop.max_flybys else stop.days
    days = np.linspace(*_widened(limits, 1, LAST_EPOCH - launch.epoch), 300)
    nearby = np.clip((launch.epoch - 1000, launch.epoch + 1000), *start.stay)
    epochs = np.linspace(*_widened(tuple(nearby), FIRST_EPOCH, LAST_EPOCH), 400)
    bodies = NAMES.index(launch.body), NAMES.index(arrival.body)
    leaving, arriving = excess_speeds(bodies, arrival.branch, epochs, days) / 1000

    when = epochs + dates.date2num(np.datetime64("2000-01-01"))
    least = min(np.nanmin(leaving, initial=np.inf), launch.vinf / 1000)
    levels = MaxNLocator(14, steps=[1, 2, 5, 10]).tick_values(
        least, max(least + 6, launch.vinf / 800)
    )
    filled = axes.contourf(when, days, leaving, levels, cmap="viridis_r")
    figure.colorbar(filled, ax=axes, label="excess speed at launch (km/s)")
    arriving[~(leaving < levels[-1])] = np.nan
    if np.isfinite(arriving).any():
        steps = MaxNLocator(5).tick_values(*np.nanquantile(arriving, (0, 0.8)))
        lines = axes.contour(when, days, arriving, steps, colors="0.1", linewidths=0.5)
        axes.clabel(lines, fontsize=7, fmt="%g")
    mark = launch.epoch + when[0] - epochs[0], flown
    axes.plot(*mark, "*", color="red", markersize=15, markeredgecolor="white", clip_on=False)
    axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(maxticks=8))
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    axes.set(xlabel="launch date", ylabel="days in flight")
    axes.set_title(
        f"{launch.body.title()} to {arrival.body.title()}\n(lines: excess speed on arrival)"
    )


def _widened(span: tuple[float, ...], least: float, most: float) -> tuple[float, float]:
    spare = max(0.0, _NARROWEST - (span[1] - span[0])) / 2
    return max(span[0] - spare, least), min(span[1] + spare, most)
