"""The `Evaluator` for worlds that are stepped from Python: rollouts, networks, users' functions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, compiled
from mcts_rl.errors import PriorError
from mcts_rl.games.game import Game
from mcts_rl.priors.batched import results_of
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.game_evaluator import GameEvaluator, new_game_evaluator
from mcts_rl.priors.guide import Advisor, Guide
from mcts_rl.priors.networks import Network, softmax
from mcts_rl.search.phases import list_actions
from mcts_rl.search.protocols import ENDED, PythonSimulator, Traits, player_bits, roll_out

_POLICY_SHARE = 0.6  # of the prior, for the action of a user's policy


class PythonEvaluator:
    def __init__(self, traits: Traits, config: EvaluatorConfig) -> None:
        self._traits = traits
        self._config = config
        self.gamma = config.gamma
        self.player_bits = player_bits(traits.players)
        self.rewards = [0.0] * traits.players
        self.known: dict[str, Any] = {}  # what a batch has found for the leaf at the cursor
        self._estimates = config.has_values(traits.zero_sum)
        self._advisor = Advisor(config.prior) if isinstance(config.prior, Guide) else None
        self.proposes = traits.sampled_actions and config.is_guided

    def priors(self, simulator: PythonSimulator, actions: Array, count: int, out: Array) -> None:
        config = self._config
        if self.proposes or (config.prior is None and not config.order):
            out[:count] = 1 / count
        else:
            out[:count] = self._probabilities(simulator, actions[:count].tolist())
        if self.proposes:
            actions[0] = self._traits.action_count - 1
        elif config.policy is not None:
            is_its = actions[:count] == config.policy.index(simulator)
            out[:count] += _POLICY_SHARE * (is_its - out[:count])

    def proposal(self, simulator: PythonSimulator, index: int) -> Array:
        """If it `proposes`, the row that an index stands for. The last is the favourite."""
        row = np.zeros(len(self._traits.part_sizes))
        policy = self._config.policy
        is_drawn = index != self._traits.action_count - 1
        advisor: Any = policy or self._advisor
        advisor.suggest(simulator, row, is_drawn * (2 if policy else 1), index)
        return row

    def _probabilities(self, simulator: PythonSimulator, legal: Sequence[int]) -> Array:
        prior = self._config.prior
        if self._advisor:
            self._advisor.ask(simulator.observation(), legal, simulator.player)
            return self._advisor.odds()
        if isinstance(prior, Network):
            if "logits" in self.known:
                return softmax(self.known["logits"][list(legal)])
            return prior.opinion(self._network_input(simulator), legal, simulator.player)[0]
        if callable(prior):
            given = self.known.get("prior")
            given = prior(simulator.observation()) if given is None else given
            return _masked_prior(given, legal, self._traits.action_count)
        return np.full(len(legal), 1 / len(legal))

    def _network_input(self, simulator: Any) -> Any:
        return simulator.observation()

    def look(self, simulator: PythonSimulator) -> Any:
        """What `judge_all` needs of the leaf at the cursor."""
        prior = self._config.prior
        inputs = None
        if isinstance(prior, Network):
            inputs = prior.inputs(
                self._network_input(simulator), simulator.legal_actions(), simulator.player
            )
        return simulator.kept_observation(), inputs

    def judge_all(self, looks: Sequence[Any]) -> list[dict[str, Any]]:
        """What is to be `known` of each leaf."""
        config = self._config
        columns = dict[str, Any]()
        observations, inputs = zip(*looks, strict=True)
        if isinstance(config.prior, Network):
            columns["logits"], columns["value"] = config.prior.checked(np.array(inputs))
        elif callable(config.prior):
            columns["prior"] = results_of(config.prior, observations)
        if config.value is not None and (config.rollout == "none" or config.mix):
            columns["value"] = results_of(config.value, observations)
        return [{name: rows[leaf] for name, rows in columns.items()} for leaf in range(len(looks))]

    def draw(self, simulator: PythonSimulator) -> int:
        legal = simulator.legal_actions()
        config = self._config
        if config.rollout != "prior":
            return legal[int(simulator.random.random() * len(legal))]
        if self.proposes:
            count = self._traits.action_count
            return count - 1 if config.policy else simulator.random.randrange(count)
        if config.policy is not None:
            return config.policy.index(simulator)
        weights = (self._probabilities(simulator, legal) ** config.sharpen).tolist()
        return simulator.random.choices(legal, weights)[0]

    def evaluate(
        self, simulator: PythonSimulator, player: int, steps_left: int, moves: Array, returns: Array
    ) -> int:
        """Where a rollout stops short of the end, the estimate there is added."""
        if self._config.rollout == "none":
            returns[:] = self._estimate(simulator)
            return 0
        mix = self._config.mix
        played = None
        estimate = self._estimate(simulator) if mix else None
        self.known = {}
        if self._config.rollout == "random":
            played = simulator.roll_out_quickly(steps_left, self.gamma, moves)
        if played is None and simulator.deadline < math.inf and not simulator.has_result:
            played = self._roll_out_in_time(simulator, steps_left, moves)
        if played is None:
            rolled = list(self.rewards)
            count, _, discount = roll_out(self, simulator, player, steps_left, moves, rolled)
            played = count, rolled, discount
        count, paid, discount = played
        for each, total in enumerate(paid):
            returns[each] = total
        if simulator.player != ENDED and self._estimates:
            returns += np.multiply(discount, self._estimate(simulator))
        if estimate is not None:
            returns[:] = np.multiply(mix, estimate) + (1 - mix) * returns
        return count

    def _roll_out_in_time(
        self, simulator: PythonSimulator, steps_left: int, moves: Array
    ) -> tuple[int, Sequence[float], float]:
        """A plan's first rollout, which the deadline cuts short."""
        count = 0
        total = np.zeros(len(self.rewards))
        discount = 1.0
        paid = list(self.rewards)
        while count < steps_left and simulator.player != ENDED and not simulator.is_late():
            roll_out(self, simulator, simulator.player, 1, moves[count:], paid)
            count, total = count + 1, total + np.multiply(discount, paid)
            discount *= self.gamma
        return count, total.tolist(), discount

    def _estimate(self, simulator: PythonSimulator) -> list[float]:
        """Every player's return."""
        player = simulator.player
        players = self._traits.players
        if self._estimates and "value" in self.known:
            values = _checked_values(self.known["value"], self._traits)
        elif self._config.value is not None:
            values = _checked_values(self._config.value(simulator.observation()), self._traits)
        elif self._estimates and self._advisor:
            self._advisor.ask_at(simulator)
            values = self._advisor.space.values.tolist()
            if len(values) > 1:  # fewer players may have shown themselves so far
                values = [values[(each - player) % len(values)] for each in range(players)]
        elif self._estimates and isinstance(prior := self._config.prior, Network):
            seen = self._network_input(simulator)
            values = [prior.opinion(seen, simulator.legal_actions(), player)[1]]
        else:
            values = [0.0] * players
        if len(values) < players:
            values = [values[0] if each == player else -values[0] for each in range(players)]
        return values


class GuidedGameEvaluator(PythonEvaluator):
    """For a compiled game that is stepped from Python. What needs no function stays compiled."""

    def __init__(self, traits: Traits, config: EvaluatorConfig) -> None:
        super().__init__(traits, config)
        self.compiled = new_game_evaluator(traits.rules, config)

    def _network_input(self, simulator: Any) -> Any:
        assert isinstance(self._config.prior, Network)
        return simulator.cursor.read_bits(self._config.prior.bits)

    def _probabilities(self, simulator: Any, legal: Sequence[int]) -> Array:
        if callable(prior := self._config.prior) or isinstance(prior, Network):
            return super()._probabilities(simulator, legal)
        own = self.compiled
        listed = compiled(list_actions)
        return own.strengths[: listed(simulator.compiled, own, own.actions, own.strengths)]

    def evaluate(
        self, simulator: Any, player: int, steps_left: int, moves: Array, returns: Array
    ) -> int:
        if self._config.value is None and self._config.rollout == "random":
            arguments = simulator.compiled, player, steps_left, moves, returns
            return compiled(GameEvaluator.evaluate)(self.compiled, *arguments)
        return super().evaluate(simulator, player, steps_left, moves, returns)


def python_evaluator(traits: Traits, config: EvaluatorConfig) -> PythonEvaluator:
    kind = GuidedGameEvaluator if isinstance(traits.rules, Game) else PythonEvaluator
    return kind(traits, config)


def _masked_prior(given: Any, legal: Sequence[int], size: int) -> Array:
    """What a prior has `given` the `legal` actions, scaled to sum to 1. All 0 counts as even."""
    weights = _numbers(given)
    if weights is None or weights.size != size:
        found = repr(given) if weights is None else f"{weights.size} numbers"
        raise PriorError(
            f"the prior returned {found}; it must return a probability for each of {size} actions"
        )
    if not (weights.min() >= 0 and weights.max() < math.inf):
        raise PriorError(
            "the prior returned a NaN, infinite or negative number; it must return "
            "probabilities, not logits"
        )
    weights = weights[legal]
    total = weights.sum()
    return weights / total if total > 0 else np.full(len(legal), 1 / len(legal))


def _checked_values(given: Any, traits: Traits) -> list[float]:
    values = [] if (numbers := _numbers(given)) is None else numbers.tolist()
    if len(values) in (traits.zero_sum or -1, traits.players) and all(map(math.isfinite, values)):
        return values
    each = f"a finite number for each of the {traits.players} players"
    wanted = (
        "one finite number" if traits.zero_sum else f"{each}, as the game is not zero-sum for two"
    )
    raise PriorError(f"the value function returned {given!r}; it must return {wanted}")


def _numbers(given: Any) -> Array | None:
    if hasattr(given, "detach"):  # a torch tensor
        given = given.detach().cpu()
    try:
        return None if given is None else np.asarray(given, np.float64).ravel()
    except (TypeError, ValueError):
        return None
