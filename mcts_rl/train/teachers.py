"""Where self-play's targets come from, beyond the board games: a planner's plans."""

import random
import warnings
from typing import Any

import numpy as np

from mcts_rl.agents.acting import acting
from mcts_rl.agents.budgets import UNTRIED
from mcts_rl.arena.players import Player
from mcts_rl.arena.recording import Recorder
from mcts_rl.drivers.plan import Plan
from mcts_rl.priors.reading import leaves
from mcts_rl.records.episodes import Steps
from mcts_rl.train.choices import Choices, choices_in, from_the_mover, returns_of
from mcts_rl.train.subject import Subject

_STRAYING = 0.25  # the share of steps at which the plan's action may be replaced
_LAMBDA = 0.8


class PlanningTeacher:
    """Plays the episode of one seed at each call, with search over the prior so far.

    One player sometimes takes the prior's action and not the plan's, so that the prior learns to
    recover from its own mistakes (DAgger: Ross, Gordon and Bagnell 2011).
    """

    is_noisy = False

    def __init__(self, subject: Subject, agent: str, most_steps: int, prior: Any = None) -> None:
        self._subject = subject
        self._agent = agent
        self._most_steps = most_steps
        self._prior = prior and acting(prior)
        player = Player(agent, {"prior": prior or "none"})
        self._record = Recorder(subject.make_env, player, subject.players)

    def with_prior(self, prior: Any) -> "PlanningTeacher":
        return PlanningTeacher(self._subject, self._agent, self._most_steps, prior)

    def __call__(self, seed: int) -> Choices:
        subject = self._subject
        chooser = random.Random(seed)
        is_novelty = "novelty" in self._agent

        def stray(plan: Plan, seen: Any, mask: Any, mover: int) -> Any:
            if subject.players > 1:  # PUCT's noise alone would repeat a few games
                draws = "puct" in self._agent and chooser.random() < _STRAYING
                return chooser.choices(plan.actions, plan.policy)[0] if draws else plan.action  # type: ignore[arg-type]
            strays = self._prior and not is_novelty and chooser.random() < _STRAYING
            return self._prior(seen, mask) if strays else plan.action

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", UNTRIED)
            played = self._record(seed, self._most_steps, stray)
        count = len(played.actions)
        rewards = played.rewards
        raw = np.hstack([x.reshape(count, -1) for _, x in leaves(played.observations)])
        known = (
            played.action_masks,
            played.players,
            rewards,
            played.policy,
            np.array([played.terminated]),
        )
        choices = choices_in(
            subject, Steps(np.array([count]), raw, played.actions, *known), "self-play"
        )
        if (
            subject.players == 2
            and not rewards.sum(axis=1).any()
            and np.isfinite(played.values).all()
        ):
            estimates = np.outer(played.values * (1 - 2 * played.players), [1, -1])
            returns = returns_of(rewards, played.terminated, estimates, _LAMBDA)
            choices = choices._replace(values=from_the_mover(returns, played.players))
        if is_novelty:  # it waits where it is until it has found a reward
            moves = np.append((raw[1:] != raw[:-1]).any(axis=1), True)
            choices = choices.take(moves)._replace(lengths=np.array([moves.sum()]))
        return choices
