"""Learning by self-play. A generation plays, adds to the replay buffer, and trains on it."""

import statistics
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from mcts_rl.arena.episodes import EpisodeRunner
from mcts_rl.arena.evaluation import play_match
from mcts_rl.arena.matches import board_match
from mcts_rl.arena.players import Player
from mcts_rl.arena.statistics import mean_interval
from mcts_rl.errors import unknown, whole_number
from mcts_rl.games.game import Game
from mcts_rl.parallel.jobs import Jobs, job_count, run_all
from mcts_rl.priors.network_file import Architecture, NetworkPrior
from mcts_rl.train.neural.actor import Actor, examples_of
from mcts_rl.train.neural.examples import Examples, Sampler, joined

if TYPE_CHECKING:
    from mcts_rl.train.neural.learner import Learner

_NOISE = {"gumbel": 1.0, "puct": 0.25}
_BATCH = 256
_WINDOW = 8  # the buffer holds about this many generations
_MATCH_GAMES, _EPISODES = 40, 3
_REUSE = 16  # draws for each new position
_FEWEST_STEPS, _FEWEST_STEPS_ALONE = 200, 50  # in a generation; a few episodes are soon overfitted


class Reinforcement:
    problems = ()

    def __init__(
        self,
        game: Game | None,
        make_env: Callable[[], Any],
        shape: Architecture,
        games: int,
        generations: int | None,
        simulations: int | None,
        search: str | None,
        jobs: Jobs,
        device: str,
    ) -> None:
        self._game, self._make_env, self._sample = game, make_env, Sampler(shape, game)
        self._games, self._jobs, self._device = games, jobs, device
        usual = min(50, -(-games // (100 if game else 2)))
        self.generations = whole_number(
            "generations", usual if generations is None else generations, 1, games
        )
        usual = 64 if game else 16
        self._simulations = whole_number(
            "simulations", usual if simulations is None else simulations, 2
        )
        if (search := "gumbel" if search is None else search) not in _NOISE:
            raise unknown("search", search, _NOISE)
        self._search = search
        self.buffer: Examples | None = None
        self.recipe = {"source": "self-play", "search": search, "simulations": self._simulations}
        self.recipe |= {"self_play": games, "generations": self.generations}
        self._players = shape.players
        self._uct: float | None = None

    def _agent(self, noise: float) -> str:
        spec = f"{self._search}:simulations={self._simulations},noise={noise},memory=64"
        return spec + (",solver=true,reuse=false,batch=4" if self._game else "")

    def teach(self, learner: "Learner", prior: NetworkPrior, number: int) -> dict[str, Any]:
        before, after = (self._games * n // self.generations for n in (number, number + 1))
        seeds = learner.generator.integers(2**31, size=after - before).tolist()
        actor = Actor(
            self._game, self._make_env, prior, self._agent(_NOISE[self._search]), self._device
        )
        shares = [
            share.tolist()
            for share in np.array_split(seeds, min(job_count(self._jobs), len(seeds)))
        ]
        episodes = [episode for share in run_all(actor, shares, self._jobs) for episode in share]
        fresh = examples_of(episodes)
        if number == 0 and not self._game:
            learner.calibrate(fresh.inputs, np.concatenate([e.returns for e in episodes]))
        count = len(fresh.values)
        room = max(_WINDOW * count, 0 if self.buffer is None else len(self.buffer.values))
        self.buffer = joined([self.buffer or fresh.take(slice(0)), fresh]).take(slice(-room, None))
        steps = max(_FEWEST_STEPS if self._game else _FEWEST_STEPS_ALONE, _REUSE * count // _BATCH)
        policy, value = learner.learn(self._batches(learner.generator, number, steps))
        counts = {"games": after, "positions": prior.training.get("positions", 0) + count}
        return counts | {"policy_loss": policy, "value_loss": value}

    def _batches(self, generator: np.random.Generator, number: int, steps: int) -> Iterator[Any]:
        assert self.buffer is not None
        for step in range(steps):
            done = (number + step / steps) / self.generations
            yield self._sample(self.buffer, _BATCH, generator), done

    def measure(self, prior: NetworkPrior, generator: np.random.Generator) -> dict[str, Any]:
        """The share of the points against UCT on a board, or else the mean gain over UCT."""
        agent = Player(self._agent(0), {"prior": prior})
        if self._game:
            uct = Player(f"uct:simulations={10 * self._simulations}", {})
            match = play_match(board_match(self._game, [agent, uct], _MATCH_GAMES, generator))
            score, (low, high) = match.score, match.interval
        else:
            uct = Player(f"uct:simulations={self._simulations},horizon=20", {})
            if self._uct is None:
                self._uct = statistics.fmean(self._returns(uct, uct))
            gains = [total - self._uct for total in self._returns(agent, uct)]
            score, (low, high) = statistics.fmean(gains), mean_interval(gains)
        return {"score": score, "low": low, "high": high, "against": uct.name}

    def _returns(self, player: Player, others: Player) -> list[float]:
        runner, seats = EpisodeRunner(self._make_env, [player, others]), range(self._players)
        return [
            runner.play(seed, [int(seat != own) for seat in seats]).returns[own]
            for seed in range(_EPISODES)
            for own in seats
        ]
