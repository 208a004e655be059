"""`mcts-rl compile`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from typer import Argument, Option

import mcts_rl
from mcts_rl.cli import options as shared
from mcts_rl.cli.output import say, working
from mcts_rl.errors import SettingError
from mcts_rl.printing import counted


def compile(
    envs: Annotated[
        list[str] | None,
        Argument(metavar="[ENV]...", help="By default, the built-in games and the usual searches."),
    ] = None,
    agent: shared.Agent = "auto",
    jobs: Annotated[int, Option(metavar="N", help="Processes at once; -1 for one a core.")] = -1,
    set_: shared.Set = None,
    prune: Annotated[
        bool, Option("--prune", help="Only delete the caches of other versions.")
    ] = False,
) -> None:
    """Compile now, so that no later run has to wait: for an image, or before a cluster starts."""
    from mcts_rl.compile import cache
    from mcts_rl.parallel.jobs import jobs_from, run_all
    from mcts_rl.progress import track

    if prune:
        return say(
            f"Deleted {counted(cache.prune(), 'old cache')} from {cache.cache_folder().parent}"
        )
    if not envs and (agent != "auto" or set_):
        raise SettingError(
            "--agent and --set need an environment; name one, as in: mcts-rl compile go"
        )
    options = shared.env_options(set_)
    named: list[Callable[[], Any]] = [partial(_use, env, agent, options) for env in envs or ()]
    with working(), jobs_from(jobs) as place:
        for stage in [named] if named else _usual_stages():
            list(track(run_all(lambda task: task(), stage, place), "Compiling", len(stage)))
    say(f"Compiled. The cache is {cache.cache_folder()}")


def _usual_stages() -> list[list[Callable[[], Any]]]:
    """The first stage compiles what the second shares. In each, the longest tasks come first."""
    games = "hex", "skat", "go", "othello", "connect4", "mancala", "tictactoe"
    searches = [f"auto:search={own}" for own in ("sequence", "policy")]
    return [
        [partial(_plan, "tictactoe", "auto"), partial(_plan, "FrozenLake-v1", "uct", "auto")],
        [
            partial(_plan, "CartPole-v1", "auto", *searches, "uct:twin=false"),
            partial(_plan, "go", "auto", size=19),
            *(partial(_plan, game, "auto", "uct") for game in games),
            partial(_plan, "2048", "auto"),
            _train,
        ],
    ]


def _use(env: str, agent: str, options: dict[str, Any]) -> None:
    """Commands also test what the planner sees, which has compiled code of its own."""
    _plan(env, agent, **options)
    mcts_rl.check(env, options=options)


def _plan(env: str, /, *agents: str, **options: Any) -> None:
    from mcts_rl.arena.episodes import EpisodeRunner
    from mcts_rl.arena.players import Player
    from mcts_rl.envs.registry import opened

    if env == "trajectory" and not options:
        mcts_rl.plan_mission("eve", rounds=1)
    for agent in agents:
        with opened(env, options) as made:
            EpisodeRunner(lambda: made, [Player(agent, {})]).play(0, [0], most_steps=2)


def _train() -> None:
    mcts_rl.train_patterns("othello", self_play=4, generations=2, simulations=8, seed=0)
