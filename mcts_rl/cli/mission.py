"""`mcts-rl mission`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import failing_last, say, say_json, warn, working
from mcts_rl.errors import SettingError, whole_number
from mcts_rl.files import claim_output, shipped_missions
from mcts_rl.printing import counted

if TYPE_CHECKING:
    from mcts_rl.missions.results import Flight, Front, MissionPlan

_SHIPPED = ", ".join(shipped_missions())


def mission(
    file: Annotated[str, Argument(metavar="FILE", help=f"A TOML file, or one of {_SHIPPED}.")],
    plot: Annotated[
        str | None,
        Option(metavar="FILE", help="Draw the orbits and a porkchop plot to .png, .svg or .pdf."),
    ] = None,
    porkchop: Annotated[
        int | None,
        Option(metavar="N", help="The arc that the porkchop plot shows; else the first."),
    ] = None,
    csv: Annotated[str | None, Option(metavar="FILE", help="Write the table as CSV.")] = None,
    oem: Annotated[str | None, Option(metavar="FILE", help="Write a CCSDS OEM ephemeris.")] = None,
    front: Annotated[
        str | None,
        Option(metavar="days|launch", help="Show delta-v against flight time or launch date."),
    ] = None,
    points: Annotated[
        int | None, Option(metavar="N", help="On the front; 12 if not given.")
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
    jobs: Annotated[int, Option(metavar="N", help="Rounds at once; -1 for one a core.")] = 1,
    cluster: shared.Cluster = None,
    json: shared.Json = False,
) -> None:
    """Find an interplanetary mission's dates and burns."""
    from mcts_rl.missions.planning import mission_front, plan_mission

    if front is not None and (oem, porkchop) != (None, None):
        raise SettingError("--oem and --porkchop are for one flight; use them without --front")
    if front is None and points is not None:
        raise SettingError("--points needs --front; add --front days or --front launch")
    if porkchop is not None and whole_number("porkchop", porkchop, 1) and plot is None:
        raise SettingError("--porkchop needs a picture; add --plot FILE")
    if plot is not None:
        from mcts_rl import charts

        charts.claim_picture("plot", plot)
    for option, path in (("csv", csv), ("oem", oem)):
        if path is not None:
            claim_output(option, path)
    given: dict[str, Any] = {"agent": agent, "rounds": rounds, "seconds": seconds, "seed": seed}
    given |= {"resolution": resolution, "jobs": jobs, "cluster": cluster}
    if front is not None:
        with working():
            given |= {} if points is None else {"points": points}
            found = mission_front(file, front, **given)
        if json:
            say_json(found)
        else:
            say(*_front_table(found))
        return _write({found.write_csv: csv, found.plot: plot})
    with working():
        plan = plan_mission(file, **given)
    if not json:
        say(*_report(plan))
    else:
        say_json(plan)
        if not plan.within_budget:
            warn(_verdict(plan))
    return _write(
        {
            plan.write_csv: csv,
            plan.write_oem: oem,
            lambda path: plan.plot(path, porkchop): plot,
        }
    )


def _write(paths: dict[Any, str | None]) -> None:
    for write, path in paths.items():
        if path is not None:
            with failing_last():
                write(path)


def _front_table(front: "Front") -> list[str]:
    from mcts_rl.missions.itinerary import encounters_in, title_of

    lines = [
        front.name,
        "",
        f"{'launch':12}{'arrival':10}{'days':>9}{'C3':>8}{'vinf m/s':>10}{'burns m/s':>11}",
    ]
    for row, flight in zip(front.rows(), front.flights, strict=True):
        route = ", ".join(map(title_of, encounters_in(flight.events)))
        if not flight.within_budget:
            route += ", over the budget"
        lines.append(
            f"{row['launch']:12}{row['arrival']}{row['days']:>9,.1f} {row['c3']:>7.1f}"
            f" {row['arrival_vinf']:>9,.0f} {row['delta_v']:>10,.1f}  {route}"
        )
    return lines


def _report(plan: "MissionPlan") -> list[str]:
    from mcts_rl.missions.itinerary import timetable

    lines = [plan.name, "", *timetable(plan.events)]
    if plan.budget is not None:
        lines += ["", _verdict(plan)]
    if plan.binding_limits:
        lines += ["", f"At their limits: {'; '.join(plan.binding_limits)}"]
    if plan._mission.long_ephemeris:
        lines += [
            "",
            "The planets come from JPL's longer and less exact table, for 3000 BC to 3000.",
        ]
    if plan.runners_up:
        lines += ["", "Runners-up", *map(_in_a_line, plan.runners_up)]
    return [*lines, "", f"{counted(plan.lambert_solves, 'Lambert solve')} in {plan.seconds:.1f} s"]


def _verdict(plan: "MissionPlan") -> str:
    margin = (plan.budget or 0) - plan.delta_v
    budget = f"the budget of {plan.budget:,.0f} m/s"
    if plan.within_budget:
        return f"Within {budget}, with {margin:,.1f} to spare."
    return f"Nothing found fits {budget}. This is the cheapest flight, {-margin:,.1f} m/s over."


def _in_a_line(flight: "Flight") -> str:
    from mcts_rl.missions.itinerary import LEAVING, MANOEUVRE, title_of

    events = [event for event in flight.events if event.kind != MANOEUVRE]
    steps = (f"{'leaves' if e.kind == LEAVING else title_of(e)} {e.date}" for e in events)
    return f"{flight.delta_v:>9,.1f} m/s  {', '.join(steps)}"
