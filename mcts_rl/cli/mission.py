"""`mcts-rl mission`."""

from typing import Annotated, Any

from typer import Argument, Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import failing_last, say, say_json, warn, working
from mcts_rl.errors import SettingError, whole_number
from mcts_rl.files import claim_output, shipped_missions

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
            say(*found._lines())
        return _write({found.write_csv: csv, found.plot: plot})
    with working():
        plan = plan_mission(file, **given)
    if not json:
        say(*plan._lines())
    else:
        say_json(plan)
        if not plan.within_budget:
            warn(plan._verdict())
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
