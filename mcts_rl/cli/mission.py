"""`mcts-rl mission`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import say, say_json, warn, working
from mcts_rl.files import shipped_missions
from mcts_rl.printing import counted

if TYPE_CHECKING:
    from mcts_rl.missions.planning import Flight, MissionPlan

_SHIPPED = ", ".join(shipped_missions())


def mission(
    file: Annotated[str, Argument(metavar="FILE", help=f"A TOML file, or one of {_SHIPPED}.")],
    plot: Annotated[
        str | None,
        Option(metavar="FILE", help="Draw the orbits and a porkchop plot to .png, .svg or .pdf."),
    ] = None,
    agent: Annotated[
        str, Option(metavar="SPEC", help="auto, exact, or another agent that searches.")
    ] = "auto",
    rounds: Annotated[
        int | None, Option(metavar="N", help="Grids to search; 10 if there is no budget.")
    ] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="Search for this long.")] = None,
    resolution: Annotated[
        float | None, Option(metavar="DEGREES", help="How far a planet moves in one time slot.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Makes a run of rounds repeat.")] = None,
    json: shared.Json = False,
) -> None:
    """Find an interplanetary mission's dates and burns."""
    from mcts_rl.missions.planning import plan_mission

    if plot is not None:
        from mcts_rl import charts
        from mcts_rl.missions import drawing

        charts.claim_picture("plot", plot)
    with working():
        plan = plan_mission(
            file, agent=agent, rounds=rounds, seconds=seconds, resolution=resolution, seed=seed
        )
    if not json:
        say(*_report(plan))
    else:
        say_json(plan)
        if not plan.within_budget:
            warn(_verdict(plan))
    if plot is not None:
        charts.save(drawing.draw(plan), plot)


def _report(plan: "MissionPlan") -> list[str]:
    from mcts_rl.missions.itinerary import timetable

    lines = [plan.name, "", *timetable(plan.events)]
    if plan.budget is not None:
        lines += ["", _verdict(plan)]
    if plan.runners_up:
        lines += ["", "Runners-up", *map(_in_a_line, plan.runners_up)]
    return [*lines, "", f"{counted(plan.lambert_solves, 'Lambert solve')} in {plan.seconds:.1f} s"]


def _verdict(plan: "MissionPlan") -> str:
    margin, budget = (plan.budget or 0) - plan.delta_v, f"the budget of {plan.budget:,.0f} m/s"
    if plan.within_budget:
        return f"Within {budget}, with {margin:,.1f} to spare."
    return f"Nothing found fits {budget}. This is the cheapest flight, {-margin:,.1f} m/s over."


def _in_a_line(flight: "Flight") -> str:
    from mcts_rl.missions.itinerary import LEAVING

    steps = (f"{'leaves' if e.kind == LEAVING else e.body.title()} {e.date}" for e in flight.events)
    return f"{flight.delta_v:>9,.1f} m/s  {', '.join(steps)}"
