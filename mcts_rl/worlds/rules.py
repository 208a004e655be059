"""Compiled `Rules` as a `World`."""

import contextlib
import copy
import dataclasses
import functools
import math
import time
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError, PriorError, option
from mcts_rl.games.rules.base import Rules
from mcts_rl.games.rules.checking import check_rules
from mcts_rl.games.rules.fields import fields_of
from mcts_rl.games.rules.kernels import seed_space
from mcts_rl.games.rules.layout import NO_LIMIT, Layout, new_bytes
from mcts_rl.games.rules.runner import CompiledRunner
from mcts_rl.games.simulator import new_roots, new_simulator
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.guide import Guide
from mcts_rl.priors.loading import prior_for_env, shipped
from mcts_rl.priors.reading import as_numbers
from mcts_rl.rng import draw_seed, private_generator
from mcts_rl.search.budget import Budget
from mcts_rl.search.protocols import ENDED, Survey, Traits
from mcts_rl.search.tree import NO_NODE, ROOT, Tree
from mcts_rl.worlds import survey as surveys
from mcts_rl.worlds.actions import actions_of
from mcts_rl.worlds.deals import MOST_DEALS, DealWeigher
from mcts_rl.worlds.episode import Turns
from mcts_rl.worlds.factored import PythonFactors, compiled_factors
from mcts_rl.worlds.facts import facts_of
from mcts_rl.worlds.gymnasium import GymWorld
from mcts_rl.worlds.mismatches import warn_of_other_observation
from mcts_rl.worlds.peeking import Verdict, report_secrets
from mcts_rl.worlds.portable import PortableWorld
from mcts_rl.worlds.rules_stepper import RulesStepper
from mcts_rl.worlds.snapshots.layers import (
    changes_observations,
    check_running,
    descends_from,
    episode_is_over,
    steps_left,
    time_limit,
)
from mcts_rl.worlds.world import DEFAULT_HORIZON, World

_MOST_BRANCHING = 64  # that memory is set aside for, where a mask leaves only some actions
Present = tuple[bytes, bytes]  # a state, and the parameters
_verdicts: dict[Hashable, Verdict] = {}


def layout_of(rules: Rules, needed: Sequence[str]) -> Layout:
    if not isinstance(rules, Rules):
        hint = f"not {rules!r}"
        if isinstance(rules, type):
            hint = f"as in {rules.__name__}() with brackets"
        raise EnvError(f"give an instance of a subclass of mcts_rl.Rules, {hint}")
    if not hasattr(rules, "action_space"):
        raise EnvError(f"the rules {type(rules).__name__} are not valid: they lack `action_space`")
    return Layout(rules, actions_of(rules.action_space), needed)


def stepped(env: Any, reason: str) -> GymWorld:
    """The world that steps `env` itself."""
    if getattr(env.unwrapped, "opponent", None) not in (None, "random") and _is_compiled_env(env):
        raise EnvError(
            f"search must step this environment in Python ({reason}), which it cannot do with an "
            f"opponent that searches; give {option('opponent')} the value None or random"
        )
    world = GymWorld(env)
    world.reason = reason
    return world


def _is_compiled_env(env: Any) -> bool:
    return descends_from(env.unwrapped, "mcts_rl", "CompiledEnv")


class RulesWorld(PortableWorld):
    """The world of a `CompiledEnv`. If `env` is None, the caller moves the cursor."""

    believes = False

    def __init__(self, env: Any, runner: CompiledRunner, limit: int | None = None) -> None:
        super().__init__(env)
        self._runner = runner
        self.layout = layout = runner.layout
        kernels = runner.kernels
        self._limit = limit = limit if env is None else self._time_limit()
        self.action_set = actions_of(layout.action_space)
        self._params, self._space = new_bytes(layout.params), layout.new_space()
        self._last_root: bytes | None = None
        self._bind = layout.rules._bind()
        self._given = b""
        self._is_stale = False
        hides = "resample_hidden" in layout.functions or self.believes
        self.compiled = new_simulator(
            runner.new_state(),
            1,
            self._space["rng"],
            step_at=kernels["step"],
            legal_at=kernels["legal"],
            params_at=self._params.ctypes.data,
            space_at=self._space.base.ctypes.data,
            key_at=kernels["key"] if hides or layout.draws_random else 0,
            resample_at=kernels["resample"] if hides and not self.believes else 0,
        )
        self.stepper = RulesStepper(self.compiled, kernels, self._space)
        branching = self.action_set.branching
        is_masked = "legal" in layout.functions
        self.traits = Traits(
            method="compiled",
            action_count=self.action_set.count,
            branching=min(branching, _MOST_BRANCHING) if is_masked else branching,
            part_sizes=tuple(self.action_set.parts.sizes.tolist()),
            horizon=limit or DEFAULT_HORIZON,
            has_time_limit=limit is not None,
            max_return=layout.max_return,
            players=layout.players,
            zero_sum=layout.zero_sum,
            stochastic=hides or layout.draws_random,
            hidden=hides,
            redraws_hidden=hides,
            believes=self.believes,
            preset=dict(layout.rules._preset),
            sampled_actions=self.action_set.sampled,
            mergeable=layout.players == 1 and not (hides or self.action_set.sampled),
            compiled=True,
            portable=True,
            sendable=not self.believes,
            factored=layout.players == 1 and not hides,
            kernels=kernels,
        )

    @staticmethod
    def accepts(env: Any) -> bool:
        return _is_compiled_env(env)

    def _time_limit(self) -> int | None:
        """None against an opponent, as the limit then counts only one seat's moves."""
        return None if getattr(self.env.unwrapped, "opponent", None) else time_limit(self.env)

    @property
    def simulator(self) -> Any:
        return self.compiled if self.traits.compiled else self.stepper

    @property
    def player(self) -> int:  # type: ignore[override]
        return self.stepper.player

    def reset(self, generator: np.random.Generator) -> None:
        self.seed(draw_seed(generator))
        self.stepper.random.seed(draw_seed(generator))
        self._last_root = None

    def seed(self, seed: int) -> Any:
        """Return the record of the generator that the rules draw from."""
        seed_space(self._space.base.view(np.uint8), seed)
        return self._space["chance"]

    # The present state.

    def _read(self) -> tuple[Array, Array]:
        base = self.env.unwrapped
        if base.runner.header(base.memory)["over"]:
            raise episode_is_over()
        return base.memory.copy(), base.params_memory

    def with_clock(self, state: Array, left: int | None) -> bytes:
        state.view(self.layout.state)["steps_left"] = NO_LIMIT if left is None else left
        return state.tobytes()

    def visit(self, observation: Any, info: Any) -> contextlib.AbstractContextManager[None]:
        check_running(self.env)
        state, params = self._read()
        left = steps_left(self.env) if self._limit else None
        self.move_to((self.with_clock(state, left), params.tobytes()))
        if observation is not None and self._last_root in (None, self._root):
            self._check_observation(observation)
        self._last_root = self._root
        return contextlib.nullcontext()

    def _own_observation(self) -> Any:
        """The present one, or None if it cannot be told."""
        return self.stepper.observation() if self._shows_observations else None

    def _check_observation(self, given: Any) -> None:
        """Warn if `given` is not this state's, as when the caller steps another environment."""
        with contextlib.suppress(PriorError):
            if (own := self._own_observation()) is not None:
                ours, theirs = as_numbers(own), as_numbers(given)
                if ours.tobytes() == theirs.tobytes():
                    return
                if ours.shape != theirs.shape or np.isclose(ours, theirs, 1e-4, 1e-6).mean() < 0.5:
                    warn_of_other_observation(type(self.env.unwrapped).__name__)

    def root_state(self) -> Present:
        return self._root, self._given

    def move_to(self, present: Present) -> None:
        self._root, params = present
        self.compiled.root_count[0] = 0
        self.stepper.load(self._root)
        if params != self._given:
            self._given, self._is_stale, self._params.data[:] = params, True, params
            self.stepper.version += 1
            if self._bind:
                self._bind(fields_of(self._params, self.layout.params))

    def blueprint(self) -> Callable[[], World]:
        return functools.partial(
            _rebuilt, self._runner, self._limit, self.traits.compiled, self.traits.survey
        )

    def action(self, index: int) -> Any:
        legal: Sequence[int] = ()
        if self.action_set.sampled and "legal" in self.layout.functions:
            legal = self.action_set.legal(self._runner.mask(_copy_of(self._root), self._params))
        return self.action_set.value(index, legal)

    def actions(self, indices: Array) -> Array:
        return (
            self.action_set.values(indices)
            if isinstance(self.layout.action_space, Box)
            else super().actions(indices)
        )

    def names_along(self, line: Sequence[int]) -> list[Callable[[Any], str] | None]:
        """With chance, only the root's state is known, so only its actions are named."""
        names: list[Callable[[Any], str] | None] = [None] * (len(line) + 1)
        if name := self.layout.rules.action_name:
            self.stepper.load(self._root)
            for level in range(1 if self.traits.stochastic else len(names)):
                if level:
                    self.stepper.advance(line[level - 1])
                state = self._runner.own(_copy_of(self.stepper.stored()))
                names[level] = functools.partial(name, state)
        return names

    # Evaluators.

    @functools.cached_property
    def _shows_observations(self) -> bool:
        """Whether `observe` gives what the environment does."""
        same = self.layout.observation_space == self.env.observation_space
        return same and not changes_observations(self.env)

    def in_python(self) -> World:
        if self._shows_observations:
            return self.for_merging()
        world = stepped(self.env, "a prior or value reads observations that only Python makes")
        if self.traits.players > 1 and not getattr(self.env.unwrapped, "opponent", None):
            world.simulator.known_turns = self.traits.players, self.traits.zero_sum
            world.simulator.turns = world.simulator.new_turns()
        return world

    def for_merging(self) -> World:
        other = copy.copy(self)
        other.traits = dataclasses.replace(self.traits, compiled=False, portable=False)
        other._given = b""
        return other

    def can_compile(self, config: EvaluatorConfig) -> bool:
        if not isinstance(prior := config.prior, Guide):
            return config.is_compiled
        return (
            config.is_compiled
            and prior.runs_compiled(self.layout.rules)
            and self._shows_observations
        )

    @property
    def has_shipped_prior(self) -> bool:
        return self.layout.rules._prior is not None and self._shows_observations

    def load_prior(self, given: Any) -> Any:
        if isinstance(given, str) and given == "default" and self.layout.rules._prior:
            given = shipped(self.layout.rules._prior)
        return prior_for_env(given, facts_of(self.env, self.action_set))

    def prepare_roots(self, evaluator: Any) -> Callable[[Budget], None] | None:
        if not (self.traits.compiled and "rewind" in self.layout.functions) or self.believes:
            return None
        if not getattr(evaluator, "guide", None) or not evaluator.guide.ask_at:
            return None
        self.compiled = self.compiled._replace(roots=new_roots(MOST_DEALS, self.compiled))
        return DealWeigher(self.compiled, evaluator.guide, self.traits)

    # Stored states.

    def state_bytes(self) -> int:
        return super().state_bytes() + (0 if self.traits.compiled else 150)

    def allocate(self, slots: int) -> None:
        (PortableWorld if self.traits.compiled else World).allocate(self, slots)

    def keep_states(self, kept: Array) -> None:
        self._is_stale = False
        (PortableWorld if self.traits.compiled else World).keep_states(self, kept)

    def find_present(self, tree: Tree) -> int:
        if self._is_stale:
            return NO_NODE
        if self.traits.compiled:
            return super().find_present(tree)
        stored = self.stepper.slots.items()
        nodes = [x for x, state in stored if state == self._root and x < tree.used["nodes"]]
        return max(nodes, key=lambda node: tree.nodes[node]["visits"], default=NO_NODE)

    def start_merging(self) -> tuple[Hashable, int | None]:
        self.stepper.load(self._root)
        left = self._steps_left()
        self.stepper.record["steps_left"] = NO_LIMIT
        return self.stepper.state_key(), left

    def _steps_left(self) -> int | None:
        left = int(self.stepper.record["steps_left"])
        return None if left > NO_LIMIT // 2 else left

    @property
    def hidden_outcomes(self) -> bool:
        return self.stepper.has_hidden_outcomes

    @hidden_outcomes.setter
    def hidden_outcomes(self, found: bool) -> None:
        self.stepper.has_hidden_outcomes = found

    def unlearn(self) -> None:
        self.hidden_outcomes = False

    # For a world that is `factored`.

    @property
    def has_masks(self) -> bool:
        return "legal" in self.layout.functions

    def factored(self, observes: bool, advisor: Any = None) -> Any:
        if not self.traits.compiled:
            return PythonFactors(self.stepper, self.action_set, self.seed, advisor)
        given = self.traits.kernels, self._space, self.action_set, observes, advisor
        return compiled_factors(self.compiled, *given)

    def observed_count(self) -> int:
        return self.layout.observation_size * ("observe" in self.layout.functions)

    def read_root(self, numbers: Array, mask: Array) -> None:
        self.stepper.load(self._root)
        if len(numbers):
            numbers[:] = as_numbers(self.stepper.observation())[: len(numbers)]
        if self.has_masks:
            mask[:] = self._runner.mask(_copy_of(self._root), self._params)

    def make_legal(self, row: Array) -> None:
        """Its masks are by part, so legal parts make a legal action."""

    def store_root(self) -> tuple[Sequence[int], int | None]:
        self.stepper.load(self._root)
        self.compiled.slots[ROOT] = self.compiled.memory
        self._is_stale = False
        self.stepper.slots[ROOT] = self._root
        return self.stepper.legal_actions(), self._steps_left()

    # Learning the traits.

    def _opening(self, seed: int) -> Present:
        params = self.env.unwrapped.params_memory.copy()
        return self.with_clock(self._runner.start(params, seed), self._limit), params.tobytes()

    def survey(self) -> Traits:
        """From the start of an episode, so that a Planner can settle all before its first plan."""
        own = RulesWorld(None, self._runner, self._limit)
        own.move_to(self._opening(0))
        own.seed(0)
        is_keyed = self.believes and self.traits.players == 1 and not self.action_set.sampled
        merges = (self.traits.mergeable or is_keyed) and not self.hidden_outcomes
        given = private_generator(0), self.action_set, merges, math.inf
        found = surveys.survey(own.stepper, own._root, *given)
        self.traits = dataclasses.replace(
            self.traits,
            survey=found._replace(step_seconds=own._step_seconds()),
            hidden_outcomes=self.hidden_outcomes,
        )
        return self.traits

    def _step_seconds(self) -> float:
        moves = np.empty(200, np.int32)
        quickest = math.inf
        for _ in range(3):
            self.stepper.load(self._root)
            started = time.perf_counter()
            count = self.stepper.roll_out_quickly(len(moves), 1.0, moves)[0]
            quickest = min(quickest, (time.perf_counter() - started) / count)
        return quickest

    def look_for_faults(self) -> None:
        if self.path == "compiled":
            check_rules(self._runner, _copy_of(self._given))

    def costs(self) -> tuple[float, float]:
        self.stepper.load(self._root)
        return super().costs()

    def outcomes_vary(self) -> bool:
        def play(seed: int, picks: Array) -> list[Any]:
            self.seed(seed)
            self.stepper.resume(self._root)
            steps = list[Any]()
            for pick in picks:
                if self.stepper.player != ENDED:
                    legal = self.stepper.legal_actions()
                    steps += self.stepper.advance(legal[int(pick * len(legal))])
                    steps.append(self.stepper.stored())
            return steps

        picks = private_generator(0).random((40, 25))
        return any(play(2 * n, own) != play(2 * n + 1, own) for n, own in enumerate(picks))

    def sees_hidden(self) -> bool | None:
        return self._verdict(self.env, self.player).sees_hidden

    def _verdict(self, env: Any, mover: int) -> Verdict:
        if getattr(env.unwrapped, "opponent", None):
            env = _without_opponent(env)
        world = GymWorld(env)
        world.simulator.turns = Turns(self.traits.players, self.traits.zero_sum)
        return world.peeking_verdict(mover)

    def look_for_secrets(self) -> None:
        """As a `GymWorld` does before its first plan."""
        if self.traits.players > 1 and not self.traits.hidden:
            hook = "resample_hidden(state, params, player, rng)"
            report_secrets(self._opening_verdict(), type(self.layout.rules).__name__, hook)

    def _opening_verdict(self) -> Verdict:
        """Equal rules are tried only once."""
        key = self.traits.kernels["step"], repr(self.layout.rules.params)
        if key not in _verdicts:
            mover = (env := _without_opponent(self.env)).reset(seed=0)[1]["to_play"]
            for name in ("step", "mask"):  # or compiling them would use up the trial's time
                self.traits.kernels[name]
            _verdicts[key] = self._verdict(env, mover)
        return _verdicts[key]


def _without_opponent(env: Any) -> Any:
    other = copy.deepcopy(env.unwrapped)
    other.opponent = other.render_mode = None
    return other


def _copy_of(state: bytes) -> Array:
    return np.frombuffer(state, np.uint8).copy()


def _rebuilt(runner: CompiledRunner, limit: int | None, is_compiled: bool, survey: Survey) -> World:
    world = RulesWorld(None, runner, limit)
    world.traits = dataclasses.replace(world.traits, survey=survey)
    return world if is_compiled else world.for_merging()
