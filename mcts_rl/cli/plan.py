"""`mcts-rl plan`."""

import dataclasses
import math
import statistics
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import counted, say, say_json, table, working
from mcts_rl.errors import SettingError

if TYPE_CHECKING:
    from mcts_rl.agents.plan import Plan

_MOVES_SHOWN = 12


def plan(
    env: shared.Env,
    agent: Annotated[str | None, Option(metavar="SPEC", help=f"{shared.AGENTS}.")] = None,
    simulations: shared.Simulations = None,
    seconds: shared.Seconds = None,
    episodes: Annotated[int | None, Option(metavar="N", help="Play this many episodes.")] = None,
    moves: Annotated[
        str | None, Option(metavar="TEXT", help='Analyse the state after these, as in "f5 d6".')
    ] = None,
    board: Annotated[
        str | None,
        Option(metavar="TEXT", help="Start from these cells, each X, O or -, then the mover."),
    ] = None,
    sgf: Annotated[
        str | None, Option(metavar="FILE", help="Start from the end of this game of Go or Hex.")
    ] = None,
    at: Annotated[int | None, Option(metavar="N", help="Take only its first N moves.")] = None,
    heatmap: Annotated[
        str | None, Option(metavar="FILE", help="Draw the prior and visits to .png, .svg or .pdf.")
    ] = None,
    cluster: shared.Cluster = None,
    set_: shared.Set = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
) -> None:
    """Play episodes, or analyse one state.

    By default it analyses a board game's opening, and plays one episode of any other environment.
    The agent is auto. For episodes with no agent and no budget given, it is auto:settle=true.
    """
    from mcts_rl.arena.analysis import analyse
    from mcts_rl.arena.episodes import play_episodes
    from mcts_rl.arena.players import player_for
    from mcts_rl.envs import rendering
    from mcts_rl.envs.registry import opened
    from mcts_rl.simulators.game_wrappers import is_game

    options = shared.env_options(set_)
    if sgf is not None and board is None:
        options, board, moves = _from_sgf(env, options, sgf, at, moves)
    elif (sgf, at) != (None, None):
        raise SettingError("--at needs --sgf, which takes the place of --board")
    if heatmap is not None:
        from mcts_rl.plots import heat_map, saving

        saving.check_drawable(heatmap)
    has_state = (moves, board, heatmap) != (None, None, None)
    if episodes is not None and has_state:
        raise SettingError("--episodes plays from the start; leave it out to analyse one state")
    with working(), opened(env, options) as made:
        if heatmap is not None and not is_game(made):
            raise SettingError("only a board game has a heat map; leave out --heatmap")
        plays = episodes is not None or not (has_state or is_game(made))
        unset = plays and (agent, simulations, seconds) == (None, None, None)
        spec = "auto:settle=true" if unset else "auto" if agent is None else agent
        player = player_for(spec, simulations, seconds)
        if cluster is not None:
            player.arguments["cluster"] = cluster
        if plays:
            returns = play_episodes(made, player, 1 if episodes is None else episodes, seed)
        else:
            found, position, name = analyse(made, player, moves, board, seed)
            if heatmap is not None and position:
                saving.save(heat_map.draw(position, found), heatmap)

    if plays and json:
        say_json({"returns": returns})
    elif plays:
        say(*(f"Episode {number}: return {total:g}" for number, total in enumerate(returns, 1)))
        if len(returns) > 1:
            say(f"Mean return: {statistics.fmean(returns):g}")
    elif json:
        say_json(dataclasses.asdict(found) | {"move": name(found.action)})
    else:
        say(*(rendering.text(position).splitlines() if position else ()), *_report(found, name))


def _from_sgf(
    env: str, options: dict[str, Any], path: str, at: int | None, more: str | None
) -> tuple[dict[str, Any], str | None, str]:
    """The environment's options, the board and the moves. `--set` overrules the file's komi."""
    from mcts_rl.envs.lookup import game_of
    from mcts_rl.records.notation import write_moves
    from mcts_rl.records.positions import recorded_position

    stated, record = recorded_position(game_of(env).name, path, at)
    if options.get("size", stated["size"]) != stated["size"]:
        raise SettingError(f"{path} has size {stated['size']}; leave out --set size")
    moves = write_moves(game_of(env, stated), record)
    return stated | options, record.board, f"{moves} {more or ''}"


def _report(found: "Plan", name: Callable[[Any], str]) -> list[str]:
    def number(value: float) -> str:
        return "-" if math.isnan(value) else f"{value:+.3f}"

    columns = zip(found.actions, found.visits, found.values, found.priors, strict=True)
    ranked = sorted(columns, key=lambda row: (name(row[0]) != name(found.action), -row[1], -row[3]))
    rows = [(name(a), f"{n:,}", number(q), f"{p:.1%}") for a, n, q, p in ranked[:_MOVES_SHOWN]]
    verdict = f"Best: {name(found.action)}"
    if found.simulations:
        proven = "" if found.proven is None else " (proven)"
        verdict += f", value {number(found.value)}{proven}"
        verdict += f", after {counted(found.simulations, 'simulation')}"
    line = " ".join(map(name, found.line[:20]))
    return [*table([("move", "visits", "value", "prior"), *rows]), verdict, f"Line: {line}"]
