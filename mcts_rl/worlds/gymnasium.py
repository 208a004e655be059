"""A Gymnasium or PettingZoo environment as a `World`, stepped through its own Python code."""

import contextlib
import math
import pickle
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError, PriorError, SettingError
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.rng import draw_seed
from mcts_rl.search.phases import expand, prepare_interpreted, simulate
from mcts_rl.search.simulator import ENDED
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, children_of
from mcts_rl.worlds import trials
from mcts_rl.worlds.costs import time_costs
from mcts_rl.worlds.env_simulator import EnvCursor, Stored, View
from mcts_rl.worlds.snapshots.engines import Unsuitable
from mcts_rl.worlds.snapshots.keys import Needed, StateKeys
from mcts_rl.worlds.snapshots.layers import all_layers, episode_is_over, time_limit
from mcts_rl.worlds.snapshots.methods import engines_for
from mcts_rl.worlds.snapshots.replica import Replica
from mcts_rl.worlds.world import DEFAULT_HORIZON, Findings, Restart


class EnvWorld:
    """The world counts as deterministic until it draws a random number."""

    max_return, information_sets = math.inf, False

    def __init__(self, cursor: EnvCursor) -> None:
        self.cursor, self._env, self.players = cursor, cursor.real, cursor.players
        self.action_count, self.branching = cursor.actions.count, cursor.actions.branching
        self.sampled_actions = cursor.actions.sampled
        self.horizon = time_limit(self._env) or DEFAULT_HORIZON

    @property
    def deterministic(self) -> bool:
        return self.cursor.deterministic

    def guide(self, guidance: EvaluatorConfig) -> None:
        if guidance.prior is not None and self.sampled_actions:
            raise PriorError("a prior needs actions that can be listed; give only a value function")
        self.cursor.guidance = guidance

    def compile(self, tree: Tree) -> None:
        prepare_interpreted(tree)

    def reset(self, generator: np.random.Generator) -> None:
        self._generator, self._verified = generator, False
        self._earlier: Stored | None = None  # the last root
        self._chosen: int | None = None
        self.cursor.random.seed(draw_seed(generator))
        self.cursor.deterministic, self.cursor.slots = self.cursor.hidden is None, {}

    def choices(self, observation: Any, info: Any) -> tuple[Array, Array]:
        cursor = self.cursor
        self._view = cursor.view_real(observation, info)
        listed = np.array(cursor.actions.for_random_play(self._view.legal, cursor.random))
        cursor.show(self._view)
        return listed, cursor.probabilities(listed.tolist())

    @contextlib.contextmanager
    def visit(self, observation: Any, info: Any) -> Iterator[None]:
        cursor = self.cursor
        self._view = cursor.view_real(observation, info)
        with cursor.chance.borrowing():
            if not self._verified:
                self._choose_method()
            try:
                self._present = self._read(self._view)
                self._reseed()
                yield
            except Needed:
                raise Restart from None
            except Unsuitable as fault:
                raise self._refusal([f"{cursor.replica.engine.name}: {fault}"]) from fault
            except Exception:
                if cursor.replica.tables.held(after_error=True):
                    raise
                raise Restart from None
            finally:
                cursor.keys.guard(False)
                cursor.replica.engine.finish()
        if not cursor.replica.tables.held():
            raise Restart
        self._earlier = self._present

    def _read(self, view: View) -> Stored:
        cursor, chosen = self.cursor, self._chosen
        last = None if chosen is None or self.sampled_actions else cursor.actions.value(chosen, ())
        snapshot = cursor.replica.read_original(last)
        if cursor.hidden and (notes := cursor.hidden.note(all_layers(self._env)[-1])):
            snapshot.fields[cursor.hidden.depth].update(notes)
        return Stored(snapshot, view)

    def _reseed(self) -> None:
        self.cursor.chance.seed(draw_seed(self._generator))
        self._mark = self.cursor.chance.mark()
        self.cursor.load(self._present)

    def _choose_method(self) -> None:
        """Take the first way of making snapshots that proves to reproduce the environment."""
        cursor, seed, faults = self.cursor, draw_seed(self._generator), []
        for engine in engines_for(self._env):
            try:
                cursor.replica = Replica(self._env, engine, cursor.chance)
                cursor.keys = StateKeys(cursor.replica, self._verify(seed))
            except Unsuitable as fault:
                faults.append(f"{engine.name}: {fault}")
            else:
                self._verified = True
                return
        raise self._refusal(faults)

    def _verify(self, seed: int) -> set[tuple[int, str]]:
        replica = self.cursor.replica
        while True:
            try:
                varying = trials.verify(self.cursor, self._read(self._view), seed)
                if replica.tables.held():
                    return varying
            except Exception:
                if replica.tables.held(after_error=True):
                    raise
            finally:
                replica.engine.finish()

    def _refusal(self, faults: list[str]) -> EnvError:
        name, tried = type(all_layers(self._env)[-1]).__name__, "; ".join(dict.fromkeys(faults))
        remedy = "Give it get_state() and set_state(state)"
        if self.players == 1 and not any(fault.startswith("replay") for fault in faults):
            remedy += ", or wrap it in mcts_rl.Recorded before resetting it"
        return EnvError(
            f"cannot take snapshots of {name} ({tried}). {remedy}. "
            "It must draw random numbers from self.np_random"
        )

    def _can_merge(self) -> bool:
        cursor = self.cursor
        plain = self.players == 1 and not self.sampled_actions and cursor.replica.engine.has_keys
        return plain and (cursor.hidden is None or cursor.hidden.anywhere)

    def survey(self) -> Findings:
        cursor = self.cursor
        cursor.keys.guard(self._can_merge())
        findings = trials.survey(
            cursor, self._present, draw_seed(self._generator), self._can_merge()
        )
        cursor.keys.guard(False)
        self._reseed()
        return findings

    def outcomes_vary(self) -> bool:
        return trials.outcomes_vary(self.cursor, self._present)

    def costs(self) -> tuple[float, float]:
        cursor, legal = self.cursor, self._view.legal
        cursor.slots[ROOT] = self._present
        return time_costs(cursor, legal[0])

    def check_not_over(self) -> None:
        """Refuse a state in which a step from the last root ends the episode.

        Gymnasium keeps no record of an ending, so where a reset could explain the state as well,
        it is let through. Chance allows that unless a time limit shows that there was none.
        """
        cursor, earlier, present = self.cursor, self._earlier, self._present.snapshot
        replica, knowable = cursor.replica, cursor.deterministic or time_limit(self._env)
        if earlier is None or self.players == 2 or not (replica.engine.has_keys and knowable):
            return
        if earlier.snapshot.equals(present):
            return
        legal = earlier.view.legal
        tries = [action for action in legal if len(legal) <= 16 or action == self._chosen]
        for action in tries * (1 if cursor.deterministic else 8):
            cursor.load(earlier)
            if cursor.advance(action)[1] == ENDED and replica.capture().equals(present):
                replica.env.reset()
                if not replica.capture().equals(present):
                    raise episode_is_over()
        cursor.load(self._present)

    def check_chance(self) -> None:
        if self.cursor.deterministic and self.cursor.chance.mark() != self._mark:
            self.cursor.deterministic = False
            raise Restart

    def action(self, index: int) -> Any:
        return self.cursor.actions.value(index, self._view.legal)

    def note_choice(self, index: int) -> None:
        self._chosen = index

    def state_bytes(self) -> int:
        observation = self.cursor.stored().view.observation
        return self.cursor.replica.snapshot_bytes() + len(pickle.dumps(observation))

    # For a graph.

    def start_merging(self) -> tuple[Hashable, int | None]:
        """The present state's key, and the steps before the time limit."""
        if not self._can_merge():
            raise SettingError(
                "merge=true needs one player, actions that can be listed, state that can be "
                "compared and no resample_hidden; leave it out"
            )
        self.cursor.keys.guard(True)
        return self.cursor.state_key(), self.cursor.keys.steps_left()

    # For a tree.

    def allocate(self, node_limit: int) -> None:
        self.cursor.slots = {}

    def plant(self, tree: Tree) -> None:
        self.cursor.slots = {}
        expand(tree, self.cursor, 0, self._view.player, 0)

    def find_present(self, tree: Tree) -> int:
        if self.cursor.hidden:  # whether a node matched would tell what is hidden
            return NO_NODE
        for node in (*children_of(tree, ROOT), ROOT):
            snapshot, view = self.cursor.slots[node]
            if view.legal == self._view.legal and snapshot.equals(self._present.snapshot):
                self.cursor.slots[node] = self._present
                return node
        return NO_NODE

    def move_states(self, kept: Array) -> None:
        slots = self.cursor.slots
        self.cursor.slots = {slot: slots[node] for slot, node in enumerate(kept.tolist())}

    def simulate(self, tree: Tree, count: int, budget_left: int) -> tuple[int, bool]:
        result = simulate(tree, self.cursor, count, budget_left)
        self.check_chance()
        return result
