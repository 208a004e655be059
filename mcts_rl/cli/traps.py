"""`mcts-rl traps`."""

from typing import Annotated

from typer import Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import failing_last, say, say_json, warn_of_skipped, working
from mcts_rl.printing import counted, table

_EXAMPLES = 3


def traps(
    env: shared.Game,
    plies: Annotated[int, Option(metavar="K", help="The loss comes within K more moves.")] = 4,
    records: shared.Records = None,
    agent: Annotated[
        str, Option(metavar="SPEC", help="Plays both sides, without records.")
    ] = "uct",
    games: Annotated[int, Option(metavar="N", help="Games to play, or the most to read.")] = 200,
    simulations: shared.Simulations = None,
    plot: shared.Plot = None,
    set_: shared.Set = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
) -> None:
    """Find positions where a move allows a forced loss, and give their share by move number."""
    from mcts_rl import charts
    from mcts_rl.arena.self_play import self_play
    from mcts_rl.arena.traps import checked_plies, find_traps
    from mcts_rl.envs.lookup import game_of
    from mcts_rl.errors import whole_number
    from mcts_rl.plots import studies
    from mcts_rl.train.data import read_records

    if plot is not None:
        charts.claim_picture("plot", plot)
    options = shared.env_options(set_)
    plies = checked_plies(plies)
    with working():
        game = game_of(env, options)
        games = whole_number("games", games, 1)
        if records:
            played = read_records(env, records, options=options)
        else:
            played = self_play(
                env, games=games, agent=agent, simulations=simulations, seed=seed, options=options
            )
        found = find_traps(game, played.games[:games], plies)
    warn_of_skipped(played.skipped)
    if plot is not None:
        with failing_last():
            charts.save(studies.draw_traps(env, found), plot)
    if json:
        return say_json(found)
    rows = [
        (str(r.move), f"{r.positions:,}", f"{r.share:.1%}", "{:.1%} to {:.1%}".format(*r.interval))
        for r in found.by_move
    ]
    say(*table([("move", "positions", "with a trap", "95% interval"), *rows]))
    say(f"{counted(len(found.traps), 'position')} with a trap; --json lists them all")
    for trap in sorted(found.traps, key=lambda trap: len(trap.moves))[:_EXAMPLES]:
        say(f'After "{trap.moves}", these lose: {" ".join(trap.losing)}')
