"""A trained prior beyond the board games, once it is known to fit an environment."""

import functools
import math
import random
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, address
from mcts_rl.compile.pinning import address_of_pinned, pin
from mcts_rl.errors import PriorError, argument
from mcts_rl.priors import observations, tuples
from mcts_rl.priors.fast_network import ask_network, lay_out
from mcts_rl.priors.network_file import FAST, NetworkPrior, fast_layers
from mcts_rl.priors.networks import Network
from mcts_rl.priors.patterns import PatternPrior
from mcts_rl.priors.reading import Facts, Reading, afterstate_rows, as_numbers, feature_rows
from mcts_rl.priors.workspace import (
    ASK,
    ASK_RULES,
    PICK,
    Calls,
    ask_nothing,
    ask_rules,
    new_workspace,
    pick,
)

GAMMA = 0.99  # the discount in the values of a network, or of patterns
_RETRAIN = "train one with the same options and wrappers"
_large_tables = weakref.WeakKeyDictionary[PatternPrior, Array]()


def _where_features_are_named() -> str:
    """`predict` has a flag for the function. Elsewhere it is a key of the agent."""
    named = argument("features", "module:function")
    return named if named.startswith("--") else f"the agent {named}"


class Guide:
    """Searches share one, and each asks it through its own `Advisor`."""

    def __init__(self, prior: PatternPrior | NetworkPrior, facts: Facts) -> None:
        self.prior = prior
        self.facts = facts
        self.source = prior.source
        self.reading = reading = None if prior.reading is None else Reading(prior.reading)
        self.is_network = isinstance(prior, NetworkPrior)
        self.is_portable = False
        self.has_afterstates = False
        self.needs_torch = False
        if isinstance(prior, NetworkPrior):
            shape = prior.architecture
            is_board = shape.is_for_board
            outputs = shape.actions
            self.size = math.prod(shape.observation)
            self.gamma = shape.gamma
            self.needs_torch = shape.kind != FAST
            self.players = shape.players
            self._value_count = shape.values
        elif not (is_board := prior.observations is None):
            self._features = features = observations.features_of(prior)
            outputs = features.action_count
            self.size = features.size
            self.has_afterstates = "tuples" in features.details
            self.gamma = features.details["tuples"]["gamma"] if self.has_afterstates else GAMMA
            self.players = self._value_count = reading.players if reading else 1
            self.is_portable = not features.has_cells
        is_same_kind = self.is_portable and reading and reading.kind == facts.kind
        if is_board or not (prior.env == facts.name or is_same_kind):
            raise PriorError(
                f"{self.source} is for {prior.env}, not {facts.name}; train one for it. If "
                f"both are one task, use {prior.env}, with any compiled rules as its twin"
            )
        self._has_values = reading.has_values if reading else self.is_network
        self.outputs = int(facts.actions.head_sizes.sum())
        self.is_resized = outputs != self.outputs
        if self.is_resized and reading and self.is_portable:
            self.reading = reading.resized(outputs, self.outputs)
            self._has_values = False
            self.size = self.reading.size
        elif self.is_resized or (facts.actions.sampled and not reading):
            raise PriorError(
                f"{self.source} is for {outputs} actions, not {facts.actions.count}; {_RETRAIN}, "
                "or with a function `features`, which can serve any number"
            )
        self.hook = "afterstate" if self.has_afterstates else None
        self.hook = "features" if reading and reading.features else self.hook
        self.reads_numbers = not (self.has_afterstates or (self.hook and self.is_resized))
        self.function = self.hook and (
            getattr(prior.hooks, self.hook) or getattr(facts.hooks, self.hook)  # type: ignore[union-attr]
        )
        if self.hook and not self.function:
            remedy = f"read it in Python with mcts_rl.load_prior(path, {self.hook}=...)"
            if self.hook == "features":
                remedy += f", or give {_where_features_are_named()}"
            raise PriorError(
                f"{self.source} was trained with a function `{self.hook}`, which the file cannot "
                f"hold; give the environment that method, or {remedy}"
            )

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Guide, (self.prior, self.facts)

    def has_values(self, zero_sum: bool) -> bool:
        """Whether it can value a leaf. The mover's value alone is enough only at zero sum."""
        return self._has_values and (zero_sum or self._value_count > 1)

    @property
    def prefers_values(self) -> bool:
        """Whether its values should replace rollouts. Those of plain patterns are too coarse."""
        return self._has_values and (self.is_network or self.has_afterstates)

    def runs_compiled(self, rules: Any) -> bool:
        """Whether compiled code can ask it about these `Rules`."""
        is_shrunk = self.reading is not None and self.reading.size != self.reading.raw_size
        has_compiled_hook = not self.hook or getattr(
            self.function, "rules", None
        ).__class__ is type(rules)
        return has_compiled_hook and not (self.needs_torch or is_shrunk)

    def numbers(self, observation: Any) -> Array:
        numbers = as_numbers(observation)
        self.check_size(len(numbers))
        return numbers if len(numbers) == self.size else self.reading.shrunk(numbers[None])[0]  # type: ignore[union-attr]

    def check_size(self, size: int) -> None:
        if size != (wanted := self.reading.raw_size if self.reading else self.size):
            raise PriorError(
                f"{self.source} is for observations of {wanted} numbers, not {size}; check the "
                f"observation, or {_RETRAIN}"
            )

    @functools.cached_property
    def _shared(self) -> Any:
        """The part of its model that no search writes to."""
        if isinstance(prior := self.prior, NetworkPrior):
            return Network(prior) if self.needs_torch else fast_layers(prior)
        if self.has_afterstates:
            if prior not in _large_tables:
                _large_tables[prior] = tuples.weights_in(prior, self.size)
            return _large_tables[prior]
        patterns = observations.patterns_of(prior, self._features)
        no_groups = patterns.bins._replace(groups=patterns.bins.groups[:0])
        return patterns._replace(bins=no_groups) if self.is_resized else patterns

    def new_model(self) -> tuple[Any, Any, int]:
        """Its `ASK` kernel, the model that this reads, and the length of an action's row."""
        if self.needs_torch:
            return ask_nothing, None, 0
        if self.is_network:
            return ask_network, lay_out(self._shared, False, np.zeros((2, 0), np.int32)), 0
        if self.has_afterstates:
            details = self._features.details["tuples"]
            return (
                tuples.ask_tuples,
                tuples.laid_out(details, self._shared, self.outputs),
                self.size + 1,
            )
        own = self.reading.features if self.reading else []
        is_derived = self.reading and not own and len(self._features.quantities.kinds)
        columns = self.reading.columns(self.outputs) if self.reading and is_derived else []
        width = len(own or columns)
        if self._features.quantities.kinds[:, 1:].max(initial=-1) >= width:
            raise PriorError(f"{self.source} does not fit {self.outputs} actions; {_RETRAIN}")
        model = observations.with_space(self._shared, self.outputs, [x.places for x in columns])
        return observations.ask_patterns, model, width


class Advisor:
    """Asks a `Guide` for one search. With the `kernels` of rules, compiled code can use `calls`."""

    def __init__(self, guide: Guide, kernels: Any = None, model: Any = None) -> None:
        """A `model` takes the place of the guide's own."""
        self.guide = guide
        self._actions = guide.facts.actions
        self._ask, own, width = guide.new_model()
        shape = (guide.outputs * bool(width), width)
        values = guide._value_count
        space = new_workspace(
            self._actions.head_sizes, self._actions.parts, guide.size, shape, values
        )
        self.space = pin(space)
        self._model = None if own is None else pin(model or own)
        self.address = address_of_pinned(self.space)
        at = space.at
        at["model"] = self.model_address = 0 if own is None else address_of_pinned(self._model)
        at["ask"] = address(self._ask, ASK)
        pick_at = address(pick, PICK)
        self._last: tuple[bytes, Any] = b"", None  # what torch was asked, and its answer
        if kernels:
            layout = kernels.layout
            if guide.reads_numbers or guide.has_afterstates:
                guide.check_size(layout.observation_size)
            if guide.hook == "features" and len(layout.feature_names) != width:
                raise self._other_features(layout.feature_names)
            needed = [guide.hook, "numbers" * guide.reads_numbers]
            needed += ["mask" * ("legal" in layout.functions) if self._actions.sampled else "legal"]
            for name in filter(None, needed):
                at[name] = kernels[name]
            places = address(ask_rules, ASK_RULES), pick_at, self.address
            self.calls = Calls(*places, space.length, space.allowed, space.logits, space.values)

    def _other_features(self, names: Sequence[str]) -> PriorError:
        known = ", ".join(self.guide.reading.features)  # type: ignore[union-attr]
        return PriorError(
            f"{self.guide.source} is for the features {known}, not {', '.join(names)}; train again"
        )

    def ask(self, observation: Any, legal: Sequence[int], player: int) -> None:
        """Write its logits and values to `space`. `legal` is as a simulator lists actions."""
        guide, space = self.guide, self.space
        if observation is None:
            raise PriorError("a prior reads the observation; call plan(observation, info)")
        if guide.reads_numbers:
            space.numbers[:] = guide.numbers(observation)
        if guide.hook == "features":
            names, rows = feature_rows(guide.function(observation), guide.outputs)  # type: ignore[misc,operator]
            if names != (known := guide.reading.features):  # type: ignore[union-attr]
                if sorted(names) != sorted(known):
                    raise self._other_features(names)
                rows = rows[:, list(map(names.index, known))]
            space.rows[:] = rows
        elif guide.hook:
            afterstate_rows(guide.function, observation, legal, guide.facts, space.rows)  # type: ignore[arg-type]
        self.judge(self._actions.outputs(legal), player)

    def judge(self, allowed: Sequence[int] | Array, player: int) -> None:
        """`ask`, once `space` holds the numbers and the rows."""
        space = self.space
        space.length[0], space.allowed[: len(allowed)] = len(allowed), allowed
        if not self.guide.needs_torch:
            return self._ask(self.model_address, self.address, player)
        inputs = (network := self.guide._shared).inputs(space.numbers, allowed, player)
        if inputs.tobytes() != self._last[0]:
            self._last = inputs.tobytes(), network.checked(inputs[None])
        space.logits[:], space.values[:] = (found[0] for found in self._last[1])

    def ask_at(self, simulator: Any) -> None:
        self.ask(simulator.observation(), simulator.legal_actions(), simulator.player)

    def suggest(self, simulator: Any, row: Array, temperature: float, key: int) -> float:
        """As a `FactoredSimulator` does, at the cursor of a `PythonSimulator`."""
        self.ask_at(simulator)
        pick(self.address, float(temperature), int(key), row)
        return float(self.space.values[0])

    def odds(self) -> Array:
        """The probabilities of the legal actions that it was last asked about."""
        logits = self.space.logits[self.space.allowed[: self.space.length[0]]]
        weights = np.exp(logits - logits.max())
        return weights / weights.sum()

    def alternatives(
        self, favourite: Array, legal: Sequence[int], count: int, chooser: random.Random
    ) -> list[Array]:
        """Up to `count` other rows for the state that it was last asked about, the best first."""
        if not self._actions.sampled:
            ranked = np.take(legal, np.argsort(-self.space.logits[legal], kind="stable"))
            return list(self._actions.rows_at(ranked[1 : count + 1]))
        drawn = [favourite.copy() for _ in range(count // 2)]
        for row in drawn:
            pick(self.address, 1.0, chooser.getrandbits(62), row)
        return drawn + [self._actions.varied(favourite, legal, chooser) for _ in range(count)]
