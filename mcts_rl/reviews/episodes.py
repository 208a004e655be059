"""Reviewing an episode of any world but a board game.

What followed an action is no measure of it, as luck had a share. So the played action and the best
are both valued by search, from the same state.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mcts_rl.agents.planner import Planner
from mcts_rl.agents.specs import parse
from mcts_rl.arena.episodes import seats_in
from mcts_rl.arena.hidden_state import hidden_state_remark, sees_hidden
from mcts_rl.arena.players import Player
from mcts_rl.arena.replaying import Script, reseed
from mcts_rl.drivers.plan import Plan
from mcts_rl.parallel.jobs import Jobs, run_all
from mcts_rl.progress import track
from mcts_rl.reviews.results import Review, ReviewedMove
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.episode import Episode
from mcts_rl.worlds.facts import facts_of
from mcts_rl.worlds.showing import action_name, line_names

_PARTS = 32  # tasks into which an episode is split
_LEAST_PART = 8  # steps in a task
_ENOUGH = 0.25  # of the best action's visits, with which another's value is trusted
_OUTCOMES = 3  # samples of chance, to value an action that search did not list


class _Judge:
    """Called with some steps, it reviews them."""

    def __init__(
        self, make_env: Callable[[], Any], script: Script, player: Player, seed: int
    ) -> None:
        self._make_env = make_env
        self._script = script
        self._player = player
        self._seed = seed
        self._believes = parse(player.agent).believes
        self._subject: Any = None

    @functools.cached_property
    def _env(self) -> Any:
        return self._make_env()

    def __getstate__(self) -> dict[str, Any]:
        kept = {key: own for key, own in vars(self).items() if key not in ("_env", "_planner")}
        return kept | {"_subject": None}

    def _follow(self, first: int, choose: Callable[[Episode, int], Any]) -> Episode:
        """Repeat the record up to the step `first`, and let `choose` act from there on."""

        def with_planner(episode: Episode, step: int) -> Any:
            if episode.subject is not self._subject:
                self._subject = episode.subject
                self._planner = Planner(
                    episode.subject, self._player.agent, **self._player.arguments
                )
            if not step:
                self._planner.reset(seed=self._seed + first)
            if step >= first:
                return choose(episode, step)
            if self._believes:  # it must see each step
                self._planner._plan_briefly(0, *episode.view, **episode.told())
            return self._script.action_at(step)

        return self._script.follow(self._env, with_planner)

    def __call__(self, steps: range) -> list[ReviewedMove]:
        judged = list[ReviewedMove]()

        def choose(episode: Episode, step: int) -> Any:
            if step not in steps:
                return None
            judged.append(self._judged(episode, step))
            return self._script.action_at(step)

        self._follow(steps.start, choose)
        is_alone = self._planner._world.traits.players == 1
        return [self._compared(own) if math.isnan(own.loss) and is_alone else own for own in judged]

    def _judged(self, episode: Episode, step: int) -> ReviewedMove:
        played = self._script.action_at(step)
        plan = self._planner.plan(*episode.view, **episode.told())
        move = action_name(episode.subject, episode.player, played)
        best = action_name(episode.subject, episode.player, plan.action)
        line = tuple(line_names(episode.subject, episode.player, plan))
        is_exact = plan.proven is not None
        own = ReviewedMove(
            step + 1, episode.player, move, best, plan.value, 0.0, is_exact, line, (plan.action,)
        )
        if np.array_equal(played, plan.action):
            return own
        worth, is_known = self._worth(episode, plan, played)
        return _with_loss(
            dataclasses.replace(own, proven=is_exact and is_known), plan.value - worth
        )

    def _worth(self, episode: Episode, plan: Plan, played: Any) -> tuple[float, bool]:
        """The value of `played`, or NaN if this search cannot tell; and whether it is exact."""
        planner = self._planner
        config = planner._request.config
        listed = [n for n, action in enumerate(plan.actions) if np.array_equal(action, played)]
        if not listed or config.search in ("sequence", "policy", "novelty"):
            return math.nan, False
        assert planner._driver is not None
        assert planner._last is not None
        is_unsure = plan.visits[listed[0]] < _ENOUGH * plan.visits.max() or plan.proven is not None
        if not (is_unsure and planner._driver.restricts):
            return float(plan.values[listed[0]]), plan.proven is not None
        planner._restrict([int(planner._last.actions[listed[0]])])
        if self._believes:  # a second plan would count as a second step
            again = planner._plan(*episode.view, planner._world.told)
        else:
            again = planner.plan(*episode.view, **episode.told())
        planner._restrict(None)
        return again.value, again.proven is not None

    def _compared(self, own: ReviewedMove) -> ReviewedMove:
        """Find the loss by searching after each of the two actions, on the same random numbers."""
        step = own.number - 1
        outcomes = range(_OUTCOMES if self._planner._world.traits.stochastic else 1)
        best, played = (
            np.mean([self._value_after(step, action, outcome) for outcome in outcomes])
            for action in (own._actions[0], self._script.action_at(step))
        )
        return _with_loss(own, float(best - played))

    def _value_after(self, at: int, action: Any, outcome: int) -> float:
        later = [0.0]
        script = self._script

        def choose(episode: Episode, step: int) -> Any:
            if step == at:
                if self._believes:
                    self._planner._plan_briefly(0, *episode.view, **episode.told())
                reseed(episode.subject, self._seed + outcome)
                return action
            later[0] = self._planner.plan(*episode.view, **episode.told()).value
            return None

        recorded = script.recorded._replace(actions=script.recorded.actions[: at + 1])
        self._script = script._replace(
            recorded=recorded, draws={k: x for k, x in script.draws.items() if k < at}
        )
        try:
            episode = self._follow(at, choose)
        finally:
            self._script = script
        gamma = self._planner._request.config.gamma * (episode.player != ENDED)
        return episode.rewards_of(1)[-1][0] + gamma * later[0]


def _with_loss(own: ReviewedMove, loss: float) -> ReviewedMove:
    if loss < 0:  # the played action has turned out the better
        return dataclasses.replace(
            own, best=own.move, line=(own.move,), value=own.value - loss, loss=0.0
        )
    return dataclasses.replace(own, loss=loss)


def review_episode(
    env: Any, make_env: Callable[[], Any], script: Script, player: Player, seed: int, jobs: Jobs
) -> Review:
    count = len(script.recorded.actions)
    size = max(_LEAST_PART, count // _PARTS)
    seats, is_constant = seats_in(env)
    remarks = []
    if (sees := sees_hidden(env, [player])) is not False:
        remedy = "give the agent belief=true to judge by the observations"
        remarks.append(f"{hidden_state_remark(sees)}; {remedy}")
    if script.draws or script.attribute:
        remarks.append(
            "No seed repeats this episode, so its states were rebuilt from its observations"
        )
    parts = [range(first, min(first + size, count)) for first in range(0, count, size)]
    judged = (
        own for part in run_all(_Judge(make_env, script, player, seed), parts, jobs) for own in part
    )
    moves = tuple(track(judged, "Reviewing step", count))
    if seats == 1:
        moves = tuple(dataclasses.replace(own, player=0) for own in moves)
    names = tuple(f"Player {seat}" for seat in range(seats)) if seats > 1 else ("The agent",)
    return Review(
        facts_of(env).name, names, moves, seats == 1 or (seats == 2 and is_constant), tuple(remarks)
    )
