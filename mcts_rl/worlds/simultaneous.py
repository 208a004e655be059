"""PettingZoo games whose players move at once: the parallel API, and AEC games that mimic it.

Search has the players choose in turn, the planning player first. Their choices wait outside the
environment until the last is made, so that nobody is shown another's.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mcts_rl.errors import EnvError
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.env_simulator import Stored, View
from mcts_rl.worlds.episode import Episode, finite_reward
from mcts_rl.worlds.pettingzoo import (
    PettingZooEpisode,
    PettingZooSimulator,
    PettingZooWorld,
    is_out,
    padded_mask,
    play_turn,
)
from mcts_rl.worlds.snapshots.copying import Copier
from mcts_rl.worlds.snapshots.layers import check_running, descends_from, episode_is_over, not_reset


def _is_parallel(env: Any) -> bool:
    return descends_from(env, "pettingzoo", "ParallelEnv")


class _Round(NamedTuple):
    waiting: tuple[tuple[int, Any, Sequence[int]], ...]  # each one's number, view and actions
    chosen: dict[Any, Any]  # by agent, as the environment takes them


def _step_together(env: Any, chosen: dict[Any, Any]) -> tuple[list[float], Any, Any, list[Any]]:
    """Of a parallel game: the rewards, observations and infos, and the agents who play on."""
    observations, rewards, terminations, truncations, infos = env.step(chosen)
    paid = [finite_reward(rewards.get(agent, 0)) for agent in env.possible_agents]
    live = [x for x in env.agents if not (terminations.get(x) or truncations.get(x))]
    return paid, observations, infos, live


class _SimultaneousSimulator(PettingZooSimulator):
    is_simultaneous, first = True, 0  # the player who chooses first
    _can_take_back = False  # whether that has been checked

    def view_of(self, env: Any, observation: Any, info: Any) -> View:
        check_running(env)
        if not hasattr(env, "agents"):
            raise not_reset()
        if _is_parallel(env) and not isinstance(observation, Mapping):
            raise EnvError(
                "a parallel game needs the dictionaries that it returned: call "
                "plan(observations, infos, player=agent)"
            )
        if (view := self._new_round(env, observation, info, env.agents)) is None:
            raise episode_is_over()
        return view

    def _new_round(self, env: Any, observations: Any, infos: Any, live: Any) -> View | None:
        if not _is_parallel(env):
            live = [agent for agent in live if not is_out(env, agent)]
            observations, infos = {agent: env.observe(agent) for agent in live}, env.infos
        waiting = []
        for player, agent in enumerate(env.possible_agents):
            if agent in live:
                seen, info = observations.get(agent), (infos or {}).get(agent)
                seen = Copier({}, self.chance).copy(seen)
                waiting.append((player, seen, self._legal_for(env, agent, seen, info)))
        waiting.sort(key=lambda own: own[0] != self.first)
        return _next_view(_Round(tuple(waiting), {})) if waiting else None

    def advance(self, action: Any) -> list[float]:
        env = self.replica.env
        waiting, chosen = self._round
        agent = env.possible_agents[self.player]
        chosen = chosen | {agent: self.actions.value(action, self.legal_actions())}
        if len(waiting) > 1:
            self.show(_next_view(_Round(waiting[1:], chosen)))
            return [0.0] * self.turns.players
        if _is_parallel(env):
            rewards, *shown = _step_together(env, chosen)
        else:
            paid = [
                play_turn(env, chosen[x])
                for _ in chosen
                if not is_out(env, x := env.agent_selection)
            ]
            rewards = list(map(sum, zip(*paid, strict=True)))
            shown = [None, None, env.agents]
        self._check_sum(rewards)
        if view := self._new_round(env, *shown):
            self.show(view)
        else:
            self.player = self._mover = ENDED
        return rewards

    def choosers(self) -> list[tuple[int, Sequence[int]]]:
        return [(player, legal) for player, _, legal in self._round.waiting]

    def read_real(self, view: View) -> Stored:
        """An AEC game may hold the choices of this round so far, which are taken back."""
        stored = super().read_real(view)
        agents = self.real.agents
        if _is_parallel(self.real) or self.real.agent_selection == agents[0]:
            return stored
        self._can_take_back = self._can_take_back or self._forgets(stored)
        if not self._can_take_back:
            raise EnvError(
                "cannot search amid a round of this game, as the others' choices cannot be taken "
                "back; give the Planner its parallel_env"
            )
        self._take_back(stored)
        return Stored(self.replica.capture(), view)

    def _take_back(self, stored: Stored | None) -> bool:
        """Start the round again, so that new choices replace the real ones."""
        if stored:
            self.load(stored)
        found = False
        for layer in self.replica.layers:
            for held in list(vars(layer).values()):
                if descends_from(held, "pettingzoo", "AgentSelector"):
                    layer.agent_selection = held.reset()
                    found = True
        return found

    def _forgets(self, stored: Stored) -> bool:
        """Whether a choice that is taken back leaves no trace once the round is played again."""
        ends = []
        env = self.replica.env
        for place in (0, -1):
            if not self._take_back(stored):
                return False
            self.chance.seed(0)
            agent = env.agent_selection
            legal = self._legal_in(env, env.observe(agent), env.infos[agent])
            env.step(self.actions.value(legal[place], legal))
            self._take_back(None)
            self.show(stored.view)
            for _ in stored.view.round.waiting:
                self.advance(self.legal_actions()[0])
            ends.append(self.replica.capture())
        return ends[0].equals(ends[1])


def _next_view(own: _Round) -> View:
    player, observation, legal = own.waiting[0]
    return View(observation, legal, player, own)


class _ParallelEpisode(PettingZooEpisode):
    def _reset(self, seed: int) -> int:
        self.view = self.subject.reset(seed=seed)
        self._chosen = dict[Any, Any]()
        self._live = list(self.subject.agents)
        return self._next_player()

    def _next_player(self) -> int:
        agents = enumerate(self.subject.possible_agents)
        return next(
            (x for x, name in agents if name in self._live and name not in self._chosen), ENDED
        )

    def _step(self, action: Any) -> list[float]:
        self._chosen[self.subject.possible_agents[self.player]] = action
        rewards = [0.0] * self.players
        if self._next_player() == ENDED:
            rewards, observations, infos, self._live = _step_together(self.subject, self._chosen)
            self.view, self._chosen = (observations, infos), {}
        self.player = self._next_player()
        return rewards

    def shown(self) -> tuple[Any, Any]:
        agent = self.subject.possible_agents[self.player]
        observation, info = self.view[0][agent], self.view[1].get(agent)
        return observation, padded_mask(self.subject, agent, observation, info, self._count)

    def mark(self) -> Any:
        return self.shown()[0]


class SimultaneousWorld(PettingZooWorld):
    simulator_class = _SimultaneousSimulator
    simulator: _SimultaneousSimulator

    @staticmethod
    def accepts(env: Any) -> bool:
        if PettingZooWorld.accepts(env) and getattr(env, "metadata", {}).get("is_parallelizable"):
            return True
        return _is_parallel(env)

    @staticmethod
    def start(env: Any, seed: int) -> Episode:
        return (_ParallelEpisode if _is_parallel(env) else PettingZooEpisode)(env, seed)

    def _put_first(self) -> None:
        env = self.env
        told = self.told_player()
        if told is None and not _is_parallel(env) and hasattr(env, "agent_selection"):
            told = env.possible_agents.index(env.agent_selection)
        self.simulator.first = told or 0

    def look(self, observation: Any, info: Any) -> Any:
        self._put_first()
        return super().look(observation, info)

    @contextlib.contextmanager
    def visit(self, observation: Any, info: Any) -> Iterator[None]:
        if self.simulator.hidden:
            raise EnvError(
                "where moves are simultaneous, resample_hidden cannot redraw what the others were "
                "shown; use belief=true"
            )
        self._put_first()
        with super().visit(observation, info):
            yield

    def enter(self, present: bytes) -> contextlib.AbstractContextManager[None]:
        entered = super().enter(present)
        self.simulator.first = self._view.mover or 0
        return entered
