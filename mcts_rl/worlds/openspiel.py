"""An OpenSpiel state as a `World`, with chance and hidden information."""

import contextlib
import functools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Record
from mcts_rl.errors import EnvError
from mcts_rl.priors.loading import prior_for_env
from mcts_rl.search.protocols import ENDED, PythonSimulator, Traits
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, children_of
from mcts_rl.worlds.episode import Episode
from mcts_rl.worlds.facts import facts_of
from mcts_rl.worlds.snapshots.layers import descends_from, episode_is_over
from mcts_rl.worlds.world import World


def _check_supported(game: Any) -> None:
    kind = game.get_type()
    if kind.dynamics.name != "SEQUENTIAL":
        fault = "its players move simultaneously"
    elif kind.chance_mode.name == "SAMPLED_STOCHASTIC":
        fault = "it draws its own random numbers, which a copy would give away"
    elif _hides(game) and not _can_redraw(game):
        fault = "it has hidden information, which OpenSpiel cannot redraw for this game"
    else:
        return
    raise EnvError(f"cannot search {kind.short_name}: {fault}")


def _hides(game: Any) -> bool:
    return game.get_type().information.name != "PERFECT_INFORMATION"


def _can_redraw(game: Any) -> bool:
    state = game.new_initial_state()
    _settle_chance(state, random.Random(0))
    try:
        state.resample_from_infostate(state.current_player(), random.Random(0).random)
        state.information_state_string()
    except RuntimeError:
        return False
    return True


def _settle_chance(state: Any, chooser: random.Random) -> tuple[int, ...]:
    """Play chance's moves until it is a player's turn, and return them."""
    drawn: tuple[int, ...] = ()
    while state.is_chance_node():
        outcomes, chances = zip(*state.chance_outcomes(), strict=True)
        drawn += tuple(chooser.choices(outcomes, chances))
        state.apply_action(drawn[-1])
    return drawn


def _player_to_move(state: Any) -> int:
    return ENDED if state.is_terminal() else state.current_player()


def _tensor(state: Any, is_observation: bool) -> Any:
    read = state.observation_tensor if is_observation else state.information_state_tensor
    return np.array(read(), np.float32)


class OpenSpielSimulator(PythonSimulator):
    def __init__(self, game: Any) -> None:
        super().__init__()
        kind, self._hides, self._nothing = game.get_type(), _hides(game), [0.0] * game.num_players()
        self.pays_at_end = kind.reward_model.name == "TERMINAL"
        self._has_tensor = kind.provides_observation_tensor

    def stored(self) -> Any:
        return self.state.clone()

    def load(self, stored: Any) -> None:
        self.state: Any = stored.clone()
        self.player = stored.current_player()

    def redraw(self) -> None:
        if self._hides:
            self.state = self.state.resample_from_infostate(self.player, self.random.random)

    def advance(self, action: int) -> Sequence[float]:
        state = self.state
        before = self._nothing if self.pays_at_end else state.returns()
        state.apply_action(action)
        self._drawn, self.player = _settle_chance(state, self.random), _player_to_move(state)
        if self.pays_at_end:
            return state.returns() if self.player == ENDED else before
        return [now - earlier for now, earlier in zip(state.returns(), before, strict=True)]

    def legal_actions(self) -> Sequence[int]:
        return self.state.legal_actions()

    def observation(self) -> Any:
        return _tensor(self.state, self._has_tensor)

    def key(self, seen: Record) -> None:
        """Its keys are exact, so no two of them share a node."""
        known = self.state.information_state_string() if self._hides else self._drawn
        seen["key"] = seen["choices"] = hash((self.player, known))


class OpenSpielEpisode(Episode):
    def __init__(self, game: Any, seed: int) -> None:
        _check_supported(game)
        self.subject, self.players = game.new_initial_state(), game.num_players()
        self._chance = random.Random(seed)
        self._settle()
        self.rewards = []

    def shown(self) -> tuple[Any, Any]:
        state, kind = self.subject, self.subject.get_game().get_type()
        if not (kind.provides_observation_tensor or kind.provides_information_state_tensor):
            raise EnvError(f"OpenSpiel gives no observations as numbers for {kind.short_name}")
        return _tensor(state, kind.provides_observation_tensor), np.array(
            state.legal_actions_mask()
        )

    def play(self, action: Any) -> None:
        before = self.returns
        self.subject.apply_action(action)
        self._settle()
        self.rewards.append(np.subtract(self.returns, before).tolist())

    def _settle(self) -> None:
        self._drawn = _settle_chance(self.subject, self._chance)
        self.player, self.returns = _player_to_move(self.subject), self.subject.returns()

    def mark(self) -> Any:
        return self._drawn


class OpenSpielWorld(World):
    def __init__(self, state: Any) -> None:
        if not descends_from(state, "pyspiel", "State"):
            raise EnvError("a Planner needs an OpenSpiel state, such as game.new_initial_state()")
        super().__init__(state)
        _check_supported(game := state.get_game())
        self.simulator, kind, hides = OpenSpielSimulator(game), game.get_type(), _hides(game)
        players, bound = game.num_players(), max(game.max_utility(), -game.min_utility())
        self.traits = Traits(
            method="openspiel",
            action_count=game.num_distinct_actions(),
            branching=min(game.num_distinct_actions(), 32),
            horizon=min(game.max_game_length(), 10**5),
            max_return=bound if self.simulator.pays_at_end and not hides else math.inf,
            players=players,
            zero_sum=players == 1 or (players == 2 and kind.utility.name == "ZERO_SUM"),
            stochastic=hides or kind.chance_mode.name != "DETERMINISTIC",
            hidden=hides,
            redraws_hidden=hides,
            sendable=True,
        )

    @staticmethod
    def accepts(env: Any) -> bool:
        return any(descends_from(env, "pyspiel", name) for name in ("State", "Game"))

    @staticmethod
    def start(env: Any, seed: int) -> Episode:
        return OpenSpielEpisode(env, seed)

    @contextlib.contextmanager
    def visit(self, observation: Any, info: Any) -> Iterator[None]:
        if self.env.is_terminal():
            raise episode_is_over()
        if self.env.is_chance_node():
            raise EnvError("it is chance's turn; apply one of state.chance_outcomes() first")
        self.simulator.load(self.env)
        self.player = self.simulator.player
        yield

    def load_prior(self, given: Any) -> Any:
        return prior_for_env(given, facts_of(self.env))

    def root_state(self) -> Any:
        return self.env.clone()

    def blueprint(self) -> Callable[[], World]:
        return functools.partial(OpenSpielWorld, self.root_state())

    def enter(self, present: Any) -> contextlib.AbstractContextManager[None]:
        self.env = present
        return self.visit(None, None)

    def state_bytes(self) -> int:
        return 2048 + 16 * min(self.traits.horizon, 1000)  # a guess: OpenSpiel does not say

    def find_present(self, tree: Tree) -> int:
        """The node of the present history, found by following its start down from the root."""
        history, slots = self.env.history(), self.simulator.slots

        def leads_here(node: int) -> bool:
            past = slots[node].history()
            return history[: len(past)] == past

        node = ROOT if leads_here(ROOT) else NO_NODE
        while node != NO_NODE and slots[node].history() != history:
            node = next(filter(leads_here, children_of(tree, node)), NO_NODE)
        return node
