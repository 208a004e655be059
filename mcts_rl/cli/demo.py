"""`mcts-rl demo`."""

import tempfile
from pathlib import Path

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import say, say_json, working

_SIMULATIONS = 30
_TRAINING_GAMES = 400
_MATCH_GAMES = 30
_SECONDS = 0.005


def demo(seed: shared.Seed = None, json: shared.Json = False) -> None:
    """Plan, train and evaluate, in about a minute.

    It plans in CartPole, learns Othello patterns by self-play, and plays them against pure UCT.
    """
    from mcts_rl.arena.episodes import play_episodes
    from mcts_rl.arena.evaluation import evaluate
    from mcts_rl.arena.players import Player
    from mcts_rl.envs.registry import make
    from mcts_rl.parallel.processes import core_count
    from mcts_rl.train.patterns import train_patterns

    tell = (lambda *_: None) if json else say
    jobs = min(core_count(), 4)

    tell(f"1. Planning a CartPole episode, at {_SIMULATIONS} simulations a step")
    with working(), make("CartPole-v1") as env:
        returns = play_episodes(env, Player("auto", {"simulations": _SIMULATIONS}), 1, seed)
    tell(f"The pole stayed up for {returns[0]:g} steps of 500", "")

    with tempfile.TemporaryDirectory() as folder:
        prior = Path(folder, "othello.safetensors")
        tell(f"2. Learning Othello patterns from {_TRAINING_GAMES} games of self-play")
        with working():
            training = train_patterns(
                "othello",
                self_play=_TRAINING_GAMES,
                generations=3,
                simulations=180,
                jobs=jobs,
                seed=seed,
            )
        training.prior.save(prior)
        tell(f"Fitted {training.positions:,} positions in {training.seconds:.0f} s", "")

        tell(f"3. Playing those patterns against pure UCT, at {1000 * _SECONDS:g} ms a move each")
        with working():
            agent = f'puct:prior="{prior}"'
            match = evaluate(
                "othello", agent=agent, games=_MATCH_GAMES, seconds=_SECONDS, jobs=jobs, seed=seed
            )
    tell(*match._report(("patterns", "uct")).lines)
    if json:
        say_json({"returns": returns, "training": training, "evaluation": match})
