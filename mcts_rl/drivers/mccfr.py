"""An equilibrium of a small game with secrets, by counterfactual regret minimisation.

To bluff at the right rate, a player must reason about the hands that they do not hold. So each
simulation is a whole episode from a fresh start, and the plan is read at the mover's information
set. This is outcome sampling (Lanctot and others 2009), with a table that grows as a tree does
(Lisý, Lanctot and Bowling 2015), and mean returns as baselines (Schmid and others 2019).
"""

import math
import random
import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from mcts_rl.drivers.driver import Driver, Request, check_parallel
from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import SettingError
from mcts_rl.rng import draw_seed
from mcts_rl.search.budget import spend
from mcts_rl.search.protocols import ENDED, Traits
from mcts_rl.worlds.world import World

MCCFR = "mccfr"
_EXPLORING = 0.6  # the share of the learning player's choices that are uniform
_FEWEST_VISITS = 100  # for a plan to be trusted
_BASELINE_VISITS = 200  # the most that a baseline averages over
_SET_BYTES, _ACTION_BYTES = 600, 150


class _InformationSet:
    __slots__ = ("legal", "regrets", "shares", "values", "visits")

    def __init__(self, legal: Sequence[int], players: int) -> None:
        self.legal = list(legal)
        self.visits = [0] * len(legal)
        self.regrets, self.shares = [0.0] * len(legal), [0.0] * len(legal)
        self.values = [[0.0] * len(legal) for _ in range(players)]  # each player's, by action

    def strategy(self) -> list[float]:
        positive = [max(regret, 0.0) for regret in self.regrets]
        total = sum(positive)
        return [x / total for x in positive] if total else [1 / len(positive)] * len(positive)


class OutcomeSampling(Driver):
    """Its table is kept from plan to plan."""

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request)
        self.forget()

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        if request.agent != MCCFR:
            return False
        if traits.compiled or traits.rules or traits.sampled_actions:
            raise SettingError(
                f"{MCCFR} is for small games in Python, with hidden information and listed "
                "actions; try auto"
            )
        if request.evaluator.is_guided or request.evaluator.prior or request.evaluator.value:
            raise SettingError(f"the agent {MCCFR} takes no prior or value; try auto")
        if request.config.threads > 1 or request.config.workers:
            check_parallel(request)
        return True

    @staticmethod
    def get_ready(request: Request) -> None:
        """It compiles nothing."""

    def forget(self) -> None:
        self._table: dict[Hashable, _InformationSet] = {}
        self._episodes = 0
        self._room = self._config.memory * 2**20

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        simulator = self._world.simulator
        mover = self._world.player
        key = simulator.information()
        legal = simulator.legal_actions()
        if not self._config.reuse:
            self.forget()
        chooser = random.Random(draw_seed(generator))

        def run(count: int, _: int) -> tuple[int, bool]:
            for _ in range(count):
                self._episodes += 1
                self._learn(self._episodes % self._traits.players, chooser)
            return count, False

        done = spend(run, self._config.simulations, deadline)
        own = self._table.get(key) or _InformationSet(legal, self._traits.players)
        if sum(own.visits) < _FEWEST_VISITS and len(legal) > 1:
            warnings.warn(
                f"{MCCFR} has met the mover's position under {_FEWEST_VISITS} times, so its plan "
                "is little better than random; give more simulations or, in a large game, use auto",
                stacklevel=1,
            )
        policy = np.array(own.shares if any(own.shares) else own.strategy())
        policy = policy / policy.sum()
        visits = np.array(own.visits)
        values = np.where(visits > 0, own.values[mover], math.nan)
        drawn = generator.choice(len(policy), p=policy)
        return Plan(
            action=own.legal[drawn],
            value=float(values[drawn]),
            proven=None,
            simulations=done,
            line=(own.legal[drawn],),
            actions=np.array(own.legal),
            visits=visits,
            values=values,
            priors=np.full(len(policy), 1 / len(policy)),
            policy=policy,
        )

    def _learn(self, learner: int, chooser: random.Random) -> None:
        """Play one episode, and update the regrets of one player."""
        simulator = self._world.simulator
        path = list[Any]()
        reach = 1.0
        simulator.restart()
        while simulator.player != ENDED and len(path) < self._traits.horizon:
            mover = simulator.player
            own = self._table.get(key := simulator.information())
            if own is None:
                self._add(key)
                break
            strategy = odds = own.strategy()
            if mover == learner:
                odds = [(1 - _EXPLORING) * x + _EXPLORING / len(odds) for x in strategy]
            (index,) = chooser.choices(range(len(odds)), odds)
            reward = simulator.advance(own.legal[index])[learner]
            path.append((own, mover, strategy, index, odds[index], reward, self._episodes / reach))
            reach *= odds[index] if mover == learner else 1
        value = self._roll_out(learner, self._traits.horizon - len(path), chooser)
        for own, mover, strategy, index, drawn, reward, weight in reversed(path):
            means = own.values[learner]
            value = reward + self._config.gamma * value
            estimates = list(means)
            estimates[index] += (value - means[index]) / drawn
            own.visits[index] += 1
            means[index] += (value - means[index]) / min(own.visits[index], _BASELINE_VISITS)
            value = sum(share * x for share, x in zip(strategy, estimates, strict=True))
            for action, estimate in enumerate(estimates):
                if mover == learner:
                    own.regrets[action] += weight * (estimate - value)
                if mover != learner or self._traits.players == 1:
                    own.shares[action] += weight * strategy[action]

    def _add(self, key: Hashable) -> None:
        legal = self._world.simulator.legal_actions()
        players = self._traits.players
        if self._room > 0:
            self._table[key] = _InformationSet(legal, players)
            self._room -= _SET_BYTES + _ACTION_BYTES * len(legal)

    def _roll_out(self, player: int, steps: int, chooser: random.Random) -> float:
        simulator = self._world.simulator
        total = 0.0
        discount = 1.0
        while simulator.player != ENDED and steps > 0:
            total += discount * simulator.advance(chooser.choice(simulator.legal_actions()))[player]
            steps -= 1
            discount *= self._config.gamma
        return total
