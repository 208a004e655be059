"""A board game's self-play. A generation plays, adds to the replay buffer, and trains on it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from mcts_rl.arena.evaluation import play_match
from mcts_rl.arena.matches import board_match
from mcts_rl.arena.players import Player
from mcts_rl.errors import unknown, whole_number
from mcts_rl.games.game import Game
from mcts_rl.parallel.jobs import Jobs, job_count, run_all
from mcts_rl.priors.network_file import CONVOLUTIONAL, Architecture, NetworkPrior
from mcts_rl.train.expert_iteration import NOISE
from mcts_rl.train.neural.actor import Actor
from mcts_rl.train.neural.boards import sampler
from mcts_rl.train.neural.examples import Examples, joined

if TYPE_CHECKING:
    from mcts_rl.train.neural.learner import Learner

_BATCH = 256
_WINDOW = 8  # the buffer holds about this many generations
_MATCH_GAMES = 40
_REUSE, _CONVOLUTION_REUSE = 16, 4  # draws for each new position
_FEWEST_STEPS = 200  # in a generation


class Reinforcement:
    problems = ()

    def __init__(
        self,
        game: Game,
        shape: Architecture,
        games: int,
        generations: int | None,
        simulations: int | None,
        search: str | None,
        jobs: Jobs,
        device: str,
    ) -> None:
        self._game = game
        self._sample = sampler(shape, game)
        self._reuse = _CONVOLUTION_REUSE if shape.kind == CONVOLUTIONAL else _REUSE
        self._games = games
        self._jobs = jobs
        self._device = device
        usual = min(50, -(-games // 100))
        self.generations = whole_number(
            "generations", usual if generations is None else generations, 1, games
        )
        self._simulations = whole_number(
            "simulations", 64 if simulations is None else simulations, 2
        )
        if (search := "gumbel" if search is None else search) not in NOISE:
            raise unknown("search", search, NOISE)
        self._search = search
        self.buffer: Examples | None = None
        self.recipe = {"source": "self-play", "search": search, "simulations": self._simulations}
        self.recipe |= {"self_play": games, "generations": self.generations}

    def _agent(self, noise: float) -> str:
        spec = f"{self._search}:simulations={self._simulations},noise={noise},memory=64"
        return spec + ",solver=true,reuse=false,batch=4"

    def teach(self, learner: "Learner", prior: NetworkPrior, number: int) -> dict[str, Any]:
        before, after = (self._games * n // self.generations for n in (number, number + 1))
        seeds = learner.generator.integers(2**31, size=after - before).tolist()
        actor = Actor(self._game, prior, self._agent(NOISE[self._search]), self._device)
        shares = [
            share.tolist()
            for share in np.array_split(seeds, min(job_count(self._jobs), len(seeds)))
        ]
        fresh = joined([game for share in run_all(actor, shares, self._jobs) for game in share])
        count = len(fresh.values)
        room = max(_WINDOW * count, 0 if self.buffer is None else len(self.buffer.values))
        self.buffer = joined([self.buffer or fresh.take(slice(0)), fresh]).take(slice(-room, None))
        steps = max(_FEWEST_STEPS, self._reuse * count // _BATCH)
        policy, value = learner.learn(self._batches(learner.generator, number, steps))
        counts = {"games": after, "positions": prior.training.get("positions", 0) + count}
        return counts | {"policy_loss": policy, "value_loss": value}

    def _batches(self, generator: np.random.Generator, number: int, steps: int) -> Iterator[Any]:
        assert self.buffer is not None
        for step in range(steps):
            done = (number + step / steps) / self.generations
            yield self._sample(self.buffer, _BATCH, generator), done

    def measure(self, prior: NetworkPrior, generator: np.random.Generator) -> dict[str, Any]:
        """The share of the points against UCT."""
        agent = Player(self._agent(0), {"prior": prior})
        uct = Player(f"uct:simulations={10 * self._simulations}", {})
        match = play_match(board_match(self._game, [agent, uct], _MATCH_GAMES, generator))
        low, high = match.interval
        return {"score": match.score, "low": low, "high": high, "against": uct.name}
