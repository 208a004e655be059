"""An OpenSpiel state as a `World`, with chance and hidden information."""

import contextlib
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.rng import draw_seed
from mcts_rl.search.phases import expand, prepare_interpreted, simulate
from mcts_rl.search.simulator import ENDED
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, children_of
from mcts_rl.worlds.costs import time_costs
from mcts_rl.worlds.python import Interpreted
from mcts_rl.worlds.snapshots.layers import descends_from, episode_is_over
from mcts_rl.worlds.world import Findings


def is_openspiel(thing: object, kind: str) -> bool:
    """Whether `thing` is an OpenSpiel "Game", or a "State"."""
    return descends_from(thing, "pyspiel", kind)


def check_supported(game: Any) -> None:
    kind = game.get_type()
    if kind.dynamics.name != "SEQUENTIAL":
        fault = "its players move simultaneously"
    elif game.num_players() > 2:
        fault = f"it has {game.num_players()} players, and at most two are supported"
    elif game.num_players() == 2 and kind.utility.name != "ZERO_SUM":
        fault = "it is not zero-sum"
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
    settle_chance(state, random.Random(0))
    try:
        state.resample_from_infostate(state.current_player(), random.Random(0).random)
        state.information_state_string()
    except RuntimeError:
        return False
    return True


def settle_chance(state: Any, chooser: random.Random) -> tuple[int, ...]:
    """Play chance's moves until it is a player's turn, and return them."""
    drawn: tuple[int, ...] = ()
    while state.is_chance_node():
        outcomes, chances = zip(*state.chance_outcomes(), strict=True)
        drawn += tuple(chooser.choices(outcomes, chances))
        state.apply_action(drawn[-1])
    return drawn


class OpenSpielWorld(Interpreted):
    """With hidden information, each simulation starts from a state that the mover cannot tell from
    the real one, and each node is what its own player knows (Cowling, Powley and Whitehouse 2012).
    """

    sampled_actions = False

    def __init__(self, state: Any) -> None:
        self._real, game = state, state.get_game()
        check_supported(game)
        super().__init__(game.num_distinct_actions())
        kind = game.get_type()
        self.players, self.information_sets = game.num_players(), _hides(game)
        self.deterministic = kind.chance_mode.name == "DETERMINISTIC" and not self.information_sets
        self.branching = min(self.action_count, 32)
        self.horizon = min(game.max_game_length(), 10**5)
        self._pays_at_end = kind.reward_model.name == "TERMINAL"
        bound = max(game.max_utility(), -game.min_utility())
        self.max_return = bound if self._pays_at_end and not self.information_sets else math.inf
        self._has_tensor = kind.provides_observation_tensor

    def guide(self, guidance: EvaluatorConfig) -> None:
        self.guidance = guidance

    def compile(self, tree: Tree) -> None:
        prepare_interpreted(tree)

    def reset(self, generator: np.random.Generator) -> None:
        self.random.seed(draw_seed(generator))

    def choices(self, observation: Any, info: Any) -> tuple[Array, Array]:
        with self.visit(observation, info):
            return np.array(self.legal_actions()), self.probabilities(self.legal_actions())

    @contextlib.contextmanager
    def visit(self, observation: Any, info: Any) -> Iterator[None]:
        if self._real.is_terminal():
            raise episode_is_over()
        if self._real.is_chance_node():
            raise EnvError("it is chance's turn; apply one of state.chance_outcomes() first")
        self._state, self.player = self._real.clone(), self._real.current_player()
        yield

    def survey(self) -> Findings:
        return Findings("openspiel", self.players, not self.deterministic, self.information_sets)

    def costs(self) -> tuple[float, float]:
        self.allocate(1)
        self.save(ROOT)
        return time_costs(self, self.legal_actions()[0])

    def check_not_over(self) -> None:
        pass

    def action(self, index: int) -> int:
        return index

    def note_choice(self, index: int) -> None:
        pass

    def state_bytes(self) -> int:
        return 2048 + 16 * min(self.horizon, 1000)  # a guess: OpenSpiel does not say

    def allocate(self, node_limit: int) -> None:
        self._slots: dict[int, Any] = {}
        self._sets: dict[tuple[int, str], int] = {}
        self._spare = node_limit

    def plant(self, tree: Tree) -> None:
        self.allocate(len(tree.nodes))
        expand(tree, self, 0, self.player, 0)

    def find_present(self, tree: Tree) -> int:
        """The node of the present history, found by following its start down from the root."""
        history, node = self._state.history(), ROOT

        def leads_here(node: int) -> bool:
            past = self._slots[node].history()
            return history[: len(past)] == past

        if self.information_sets or not leads_here(ROOT):
            return NO_NODE
        while node != NO_NODE and self._slots[node].history() != history:
            node = next(filter(leads_here, children_of(tree, node)), NO_NODE)
        return node

    def move_states(self, kept: Array) -> None:
        self._slots = {slot: self._slots[node] for slot, node in enumerate(kept.tolist())}

    def simulate(self, tree: Tree, count: int, budget_left: int) -> tuple[int, bool]:
        return simulate(tree, self, count, budget_left)

    # The simulator.

    def save(self, slot: int) -> None:
        self._slots[slot] = self._state.clone()
        if self.information_sets and slot != self._spare:
            self._sets[self.player, self._state.information_state_string()] = slot

    def restore(self, slot: int) -> None:
        stored = self._slots[slot]
        self.player = stored.current_player()
        if self.information_sets and slot == ROOT:
            self._state = stored.resample_from_infostate(self.player, self.random.random)
        else:
            self._state = stored.clone()

    def step(self, action: int) -> tuple[float, int, int]:
        reward, player = self.advance(action)
        if self.information_sets and player != ENDED:
            known = player, self._state.information_state_string()
            return reward, player, self._sets.get(known, NO_NODE)
        return reward, player, hash(self._drawn)

    def advance(self, action: int) -> tuple[float, int]:
        state, mover = self._state, self.player
        before = 0.0 if self._pays_at_end else state.player_return(mover)
        state.apply_action(action)
        self._drawn = settle_chance(state, self.random)
        self.player = ENDED if state.is_terminal() else state.current_player()
        pays = self.player == ENDED or not self._pays_at_end
        return state.player_return(mover) - before if pays else 0.0, self.player

    def legal_actions(self) -> Sequence[int]:
        return self._state.legal_actions()

    def observation(self) -> Any:
        state = self._state
        tensor = (
            state.observation_tensor() if self._has_tensor else state.information_state_tensor()
        )
        return np.array(tensor, np.float32)
