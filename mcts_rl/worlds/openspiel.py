"""An OpenSpiel state as a `World`, with chance, hidden information and simultaneous moves."""

import contextlib
import functools
import importlib
import math
import random
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Record
from mcts_rl.errors import EnvError
from mcts_rl.priors.loading import prior_for_env
from mcts_rl.search.protocols import ENDED, NoBelief, PythonSimulator, Traits
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, children_of
from mcts_rl.worlds.episode import Episode
from mcts_rl.worlds.facts import facts_of, unwrapped
from mcts_rl.worlds.histories import Histories
from mcts_rl.worlds.resampling import Resampler, resamples_fairly
from mcts_rl.worlds.snapshots.layers import descends_from, episode_is_over
from mcts_rl.worlds.world import Told, World

_FINDING, _VARYING = 2000, 30  # steps for each simulation, to find a deal and then to vary it
_FEWEST_SIMULATIONS = 150  # a smaller budget gets as many of those steps as this one


def _check_supported(game: Any) -> None:
    kind = game.get_type()
    if kind.dynamics.name == "MEAN_FIELD":
        fault = "it is a mean-field game, whose steps need the distribution of a whole population"
    elif kind.chance_mode.name == "SAMPLED_STOCHASTIC":
        fault = "it draws its own random numbers, which a copy would give away"
    elif not 0 < game.num_distinct_actions() <= 10**6:
        fault = "its actions are not numbered, or there are over a million"
    else:
        return
    raise EnvError(f"cannot search {kind.short_name}: {fault}")


def _hides(game: Any) -> bool:
    return game.get_type().information.name == "IMPERFECT_INFORMATION"


def _is_simultaneous(game: Any) -> bool:
    return game.get_type().dynamics.name == "SIMULTANEOUS"


def _settle_chance(state: Any, chooser: random.Random) -> tuple[int, ...]:
    """Play chance's moves until it is a player's turn, and return them."""
    drawn: tuple[int, ...] = ()
    while state.is_chance_node():
        outcomes, chances = zip(*state.chance_outcomes(), strict=True)
        drawn += tuple(chooser.choices(outcomes, chances))
        state.apply_action(drawn[-1])
    return drawn


def _movers(state: Any) -> list[int]:
    if not state.is_simultaneous_node():
        return [] if state.is_terminal() else [state.current_player()]
    return [x for x in range(state.num_players()) if state.legal_actions(x)] or [0]


def _apply_together(state: Any, chosen: dict[int, int]) -> None:
    state.apply_actions([chosen.get(player, 0) for player in range(state.num_players())])


def _tensor(state: Any, player: int) -> Any:
    kind = state.get_game().get_type()
    if not (kind.provides_observation_tensor or kind.provides_information_state_tensor):
        raise EnvError(
            f"OpenSpiel gives no observations as numbers for {kind.short_name}, so its episodes "
            "cannot be recorded or learned from; search it with no prior, value or policy"
        )
    is_observation = kind.provides_observation_tensor
    read = state.observation_tensor if is_observation else state.information_state_tensor
    return np.array(read(player), np.float32)


def _retraced(state: Any, game: Any, player: int) -> Iterator[tuple[Any, int | None]]:
    """Each state of the history in a `game` of turns, up to this player's, with its action."""
    cursor = game.new_initial_state()
    for mover, action in ((x.player, x.action) for x in state.full_history()):
        if mover == cursor.current_player():  # one who had no choice is in the history too
            yield cursor, action
            cursor.apply_action(action)
    while cursor.current_player() != player:
        yield cursor, (action := cursor.legal_actions()[0])
        cursor.apply_action(action)
    yield cursor, None


class _OpenSpielSimulator(PythonSimulator):
    """Simultaneous moves are chosen in turn, and applied once the last is."""

    deals: Callable[[], Any]  # draws a state that the root's player cannot tell from the real one

    def __init__(self, game: Any) -> None:
        super().__init__()
        kind = game.get_type()
        self._game = game
        self._nothing = [0.0] * game.num_players()
        self.pays_at_end = kind.reward_model.name == "TERMINAL"
        self._hides = _hides(game)
        self._is_simultaneous = _is_simultaneous(game)
        self.first = 0  # who chooses first
        texts = {
            "information_state_string": kind.provides_information_state_string,
            "observation_string": kind.provides_observation_string,
        }
        self._text = next(filter(texts.get, texts), None)
        self._chosen: dict[int, int] = {}
        self._drawn: tuple[int, ...] = ()

    def stored(self) -> Any:
        return self.state.clone(), self._chosen

    def load(self, stored: Any) -> None:
        self.state: Any = stored[0].clone()
        self._chosen = stored[1]
        self._find_mover()

    def _find_mover(self) -> None:
        if not self._is_simultaneous:
            self.player = ENDED if self.state.is_terminal() else self.state.current_player()
        else:
            self._waiting = [x for x in _movers(self.state) if x not in self._chosen]
            self.player = self.first if self.first in self._waiting else [*self._waiting, ENDED][0]

    def redraw(self) -> None:
        if self._hides:
            self.state = self.deals()

    def restart(self) -> None:
        self.state, self._chosen = self._game.new_initial_state(), {}
        _settle_chance(self.state, self.random)
        self._find_mover()

    def advance(self, action: int) -> Sequence[float]:
        state = self.state
        before = self._nothing if self.pays_at_end else state.returns()
        if not (self._is_simultaneous and state.is_simultaneous_node()):
            state.apply_action(action)
        elif len(self._waiting) > 1:
            self._chosen = self._chosen | {self.player: action}
        else:
            _apply_together(state, self._chosen | {self.player: action})
            self._chosen = {}
        self._drawn = _settle_chance(state, self.random)
        self._find_mover()
        if self.pays_at_end:
            return state.returns() if self.player == ENDED else before
        return [now - earlier for now, earlier in zip(state.returns(), before, strict=True)]

    def legal_actions(self) -> Sequence[int]:
        return self.state.legal_actions(self.player) or [0]

    def choosers(self) -> list[tuple[int, Sequence[int]]]:
        others = [x for x in self._waiting if x != self.player]
        return [(x, self.state.legal_actions(x)) for x in (self.player, *others)]

    def observation(self) -> Any:
        return _tensor(self.state, self.player)

    def information(self) -> Hashable:
        if not self._hides:
            return self.player, tuple(self.state.history())
        if self._text:
            return self.player, getattr(self.state, self._text)(self.player), *self.legal_actions()
        return self.player, self.observation().tobytes(), *self.legal_actions()

    def key(self, seen: Record) -> None:
        """Its keys are exact, so no two of them share a node."""
        is_shown = not (self._hides or self._is_simultaneous)
        known = (self.player, self._drawn) if is_shown else self.information()
        seen["key"] = seen["choices"] = hash(known)


class _OpenSpielEpisode(Episode):
    forgives = False

    def __init__(self, game: Any, seed: int) -> None:
        self.subject = unwrapped(game.new_initial_state())
        self.players = game.num_players()
        _check_supported(self.subject.get_game())
        self._chance = random.Random(seed)
        self._chosen = dict[int, int]()
        self._settle()
        self.rewards = []

    def told(self) -> dict[str, Any]:
        return {"player": self.player}

    def shown(self) -> tuple[Any, Any]:
        state = self.subject
        return _tensor(state, self.player), np.array(state.legal_actions_mask(self.player))

    def play(self, action: Any) -> None:
        before, state = self.returns, self.subject
        if not state.is_simultaneous_node():
            state.apply_action(action)
        elif len(chosen := self._chosen | {self.player: action}) < len(_movers(state)):
            self._chosen = chosen
        else:
            _apply_together(state, chosen)
            self._chosen = {}
        self._settle()
        self.rewards.append(np.subtract(self.returns, before).tolist())

    def _settle(self) -> None:
        self._drawn = _settle_chance(self.subject, self._chance)
        self.player = next((x for x in _movers(self.subject) if x not in self._chosen), ENDED)
        self.returns = self.subject.returns()

    def mark(self) -> Any:
        return self._drawn


class OpenSpielWorld(World):
    def __init__(self, state: Any) -> None:
        if not descends_from(state, "pyspiel", "State"):
            raise EnvError("a Planner needs an OpenSpiel state, such as game.new_initial_state()")
        super().__init__(state)
        _check_supported(game := unwrapped(state).get_game())
        self.simulator = _OpenSpielSimulator(game)
        kind = game.get_type()
        hides = _hides(game)
        players = game.num_players()
        bound = max(game.max_utility(), -game.min_utility())
        is_secret = hides or _is_simultaneous(game)
        self.traits = Traits(
            method="openspiel",
            action_count=game.num_distinct_actions(),
            branching=min(game.num_distinct_actions(), 32),
            horizon=min(game.max_game_length() * (players if _is_simultaneous(game) else 1), 10**5),
            max_return=bound if self.simulator.pays_at_end and not is_secret else math.inf,
            players=players,
            zero_sum=players == 1 or (players == 2 and kind.utility.name == "ZERO_SUM"),
            stochastic=is_secret or kind.chance_mode.name != "DETERMINISTIC",
            hidden=is_secret,
            redraws_hidden=hides,
            simultaneous=_is_simultaneous(game) and players > 1,
            sendable=True,
        )
        self._histories: dict[int, Histories] = {}
        self._can_redraw = not _is_simultaneous(game)

    @staticmethod
    def accepts(env: Any) -> bool:
        return any(descends_from(env, "pyspiel", name) for name in ("State", "Game"))

    @staticmethod
    def start(env: Any, seed: int) -> Episode:
        return _OpenSpielEpisode(env, seed)

    @contextlib.contextmanager
    def visit(self, observation: Any, info: Any) -> Iterator[None]:
        if self.env.is_terminal():
            raise episode_is_over()
        if self.env.is_chance_node():
            raise EnvError("it is chance's turn; apply one of state.chance_outcomes() first")
        state = unwrapped(self.env)
        simulator = self.simulator
        told = self.told_player()
        simulator.first = max(0, self.env.current_player()) if told is None else told
        simulator.load((state, {}))
        self.player = simulator.player
        if max(simulator.legal_actions()) >= self.traits.action_count:
            name = state.get_game().get_type().short_name
            raise EnvError(f"cannot search {name}: it has more actions than it declares")
        if self.traits.redraws_hidden and self.needs_roots:
            simulator.deals = self._dealer(state)
            simulator.redraw()
        yield

    @contextlib.contextmanager
    def look(self, observation: Any, info: Any) -> Iterator[None]:
        needed, self.needs_roots = self.needs_roots, False
        try:
            with self.visit(observation, info):
                yield
        finally:
            self.needs_roots = needed

    def begin_episode(self) -> None:
        self._histories = {}
        self._can_redraw = not _is_simultaneous(unwrapped(self.env).get_game())

    def _dealer(self, state: Any) -> Callable[[], Any]:
        chooser = self.simulator.random
        player = self.player
        game = state.get_game()
        self._can_redraw = self._can_redraw and resamples_fairly(state, player)
        resampler = Resampler(state, player, chooser) if self._can_redraw else None
        if resampler and resampler.legal:
            return resampler
        if _is_simultaneous(game):
            game = importlib.import_module("pyspiel").convert_to_turn_based(game)
        if player not in self._histories:
            self._histories[player] = Histories(game, player, unwrapped)
        (histories := self._histories[player]).look(_retraced(state, game, player))
        if resampler:
            histories.start_from(resampler.faulty.history())
        size = max(_FEWEST_SIMULATIONS, getattr(self.config, "simulations", 0) or 0)
        efforts = [math.inf if self.seconds else size * each for each in (_FINDING, _VARYING)]
        deadline = time.perf_counter() + 0.6 * (self.seconds or math.inf)
        if not (found := histories.particles(chooser, efforts[0], efforts[1], deadline)):
            raise NoBelief(self.simulator.legal_actions(), "a larger budget may find one")
        return lambda: chooser.choice(found).clone()

    def load_prior(self, given: Any) -> Any:
        return prior_for_env(given, facts_of(self.env))

    def root_state(self) -> Any:
        return self.env.clone(), self.player

    def blueprint(self) -> Callable[[], World]:
        return functools.partial(OpenSpielWorld, self.env.clone())

    def enter(self, present: Any) -> contextlib.AbstractContextManager[None]:
        self.env, self.told = present[0], Told(present[1])
        return self.visit(None, None)

    def state_bytes(self) -> int:
        return 2048 + 16 * min(self.traits.horizon, 1000)  # a guess: OpenSpiel does not say

    def find_present(self, tree: Tree) -> int:
        """The node of the present history, found by following its start down from the root."""
        history, slots = self.env.history(), self.simulator.slots

        def leads_here(node: int) -> bool:
            past = slots[node][0].history()
            return history[: len(past)] == past

        node = ROOT if leads_here(ROOT) else NO_NODE
        while node != NO_NODE and slots[node][0].history() != history:
            node = next(filter(leads_here, children_of(tree, node)), NO_NODE)
        return node
