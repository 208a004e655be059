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
        str | None, Option(metavar="TEXT", help="Start from this Othello board, as in .obf files.")
    ] = None,
    set_: shared.Set = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
) -> None:
    """Play episodes, or analyse one state.

    By default it analyses a board game's opening, and plays one episode of any other environment.
    The agent is auto. For episodes with no agent and no budget given, it is auto:settle=true.
    """
    from mcts_rl.agents.specs import budget_for
    from mcts_rl.arena.analysis import analyse
    from mcts_rl.arena.episodes import play_episodes
    from mcts_rl.arena.players import Player
    from mcts_rl.envs.registry import opened
    from mcts_rl.simulators.game_wrappers import is_game

    has_state = moves is not None or board is not None
    if episodes is not None and has_state:
        raise SettingError("--episodes plays from the start; leave it out to analyse one state")
    with working(), opened(env, shared.env_options(set_)) as made:
        plays = episodes is not None or not (has_state or is_game(made))
        unset = plays and (agent, simulations, seconds) == (None, None, None)
        spec = "auto:settle=true" if unset else "auto" if agent is None else agent
        player = Player(spec, budget_for(spec, simulations, seconds))
        if plays:
            returns = play_episodes(made, player, 1 if episodes is None else episodes, seed)
        else:
            found, picture, name = analyse(made, player, moves, board, seed)

    if plays and json:
        say_json({"returns": returns})
    elif plays:
        say(*(f"Episode {number}: return {total:g}" for number, total in enumerate(returns, 1)))
        if len(returns) > 1:
            say(f"Mean return: {statistics.fmean(returns):g}")
    elif json:
        say_json(dataclasses.asdict(found) | {"move": name(found.action)})
    else:
        say(*picture.splitlines(), *_report(found, name))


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
