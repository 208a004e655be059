"""Fitting the linear policy of `policy_rollouts` to its own exploring rollouts.

This is approximate policy iteration. A quadratic value function gives each step its generalised
advantage (Schulman and others 2016), less that of the rollouts that had the same chance. For each
part, that is regressed on how the value taken differed from the expected one, times the features.
"""

import numpy as np

from mcts_rl.compile.jit import Array, kernel, prepare
from mcts_rl.search.policy_rollouts import GROUP, Rollouts, score_values

_VALUE_LAMBDA, _LAMBDA, _FIRST_LAMBDA, _TEMPERATURE = 0.9, 0.6, 0.95, 0.12
_TRUSTED_STEPS = 20_000  # until it has learned from so many, the value function counts for less
_MOST_PAIRED, _MOST_COLUMNS = 14, 400
_OWN_SCALES = 0.03, 0.2, 1.0  # how far each value may depart from a parabola through them all


class _Regression:
    """Ridge regression that slowly forgets. Of several penalties, it takes the best on new data."""

    def __init__(self, penalties: Array) -> None:
        self._penalties = penalties
        size = penalties.shape[1]
        self._gram, self._moments = np.zeros((size, size)), np.zeros(size)
        self._fits = np.zeros_like(penalties)
        self._errors = np.zeros(len(penalties))

    def add(self, inputs: Array, targets: Array, memory: float) -> Array:
        gram = inputs.T @ inputs
        moments = inputs.T @ targets
        fits = self._fits
        self._errors = memory * self._errors + ((fits @ gram - 2 * moments) * fits).sum(axis=1)
        self._gram, self._moments = memory * self._gram + gram, memory * self._moments + moments
        for index, penalty in enumerate(self._penalties):
            fits[index] = np.linalg.solve(self._gram + np.diag(penalty), self._moments)
        return fits[self._errors.argmin()]


class PolicyFit:
    _steps = 0
    temperature = 0.0  # the advantage that a score of 1 stands for; 0 until it has learned

    def __init__(self, own: Rollouts) -> None:
        self._own = own
        self._rounds = 0
        count = len(own.features)
        self._pairs = np.triu_indices(count + 1) if count <= _MOST_PAIRED else _few_pairs(count)
        self._value = _Regression(np.full((1, len(self._pairs[0])), 0.1))
        self._value_weights = np.zeros(len(self._pairs[0]))
        self._bases = [_basis(size, count) for size in own.sizes.tolist()]
        self._parts = [_Regression(_penalties(basis, count)) for basis in self._bases]

    def learn(self, count: int) -> None:
        """Update the policy's weights from the first `count` rollouts."""
        own = self._own
        horizon = int(self._own.now["horizon"])
        lengths = own.lengths[:count]
        steps = np.arange(own.paid.shape[1])
        played = steps < lengths[:, None]
        features = self._features(np.nan_to_num(own.seen[:count][played]))
        self._rounds += 1
        self._steps += len(features)
        memory = min(0.95, self._rounds / (self._rounds + 3))
        left = np.broadcast_to((horizon - steps) / len(steps), played.shape)[played]
        advantages = self._advantages(np.column_stack([left, features]), played, memory)
        noise = float(advantages.std())
        if not noise > 1e-9 * abs(own.paid[:count][played]).max():
            return
        self.temperature = (_TEMPERATURE * noise + (self.temperature or _TEMPERATURE * noise)) / 2
        # Where the horizon cut a rollout short, its last steps would teach a policy with no future.
        is_sound = (own.ended[:count, None] | (3 * steps < 2 * horizon))[played]
        features, advantages = features[is_sound], advantages[is_sound]
        taken = own.taken[:count][played][is_sound]
        odds = own.odds[:count][played]
        first = 0
        for part, (basis, regression) in enumerate(zip(self._bases, self._parts, strict=True)):
            end = first + len(basis)
            surprise = basis[taken[:, part]] - odds[is_sound, first:end] @ basis
            inputs = (surprise[:, :, None] * features[:, None, :]).reshape(len(taken), -1)
            fit = regression.add(inputs, advantages, memory).reshape(basis.shape[1], -1)
            own.weights[first:end] = basis @ fit / self.temperature
            first = end

    def _features(self, seen: Array) -> Array:
        own = self._own
        spread = seen.std(axis=0)
        is_new = (own.scales == 0) & (spread > 1e-9)
        if is_new.any():
            own.shifts[is_new], own.scales[is_new] = seen.mean(axis=0)[is_new], 1 / spread[is_new]
        return np.column_stack([((seen - own.shifts) * own.scales).clip(-6, 6), np.ones(len(seen))])

    def _advantages(self, features: Array, played: Array, memory: float) -> Array:
        own = self._own
        terms = features[:, self._pairs[0]] * features[:, self._pairs[1]]
        values, gains = np.zeros(played.shape), np.zeros(played.shape)
        given = own.paid, own.lengths, float(own.now["gamma"])
        values[played] = terms @ self._value_weights
        doubt = max(0.0, 1 - self._steps / _TRUSTED_STEPS)
        decay = 1.0 if self._rounds == 1 else _VALUE_LAMBDA + doubt * (1 - _VALUE_LAMBDA)
        generalised_advantages(*given, values, decay, gains)
        self._value_weights = self._value.add(terms, (values + gains)[played], memory / 2)
        values[played] = terms @ self._value_weights
        generalised_advantages(*given, values, _LAMBDA + doubt * (_FIRST_LAMBDA - _LAMBDA), gains)
        return less_shared_luck(gains, played, GROUP)


def less_shared_luck(gains: Array, played: Array, size: int) -> Array:
    """The `played` entries of `gains` [rollouts, steps], less what is due to chance.

    Each group of `size` rollouts had the same random numbers, so the others in it are a baseline.
    """
    groups, alive = (x.reshape(-1, size, x.shape[1]) for x in (gains, played))
    rivals = np.maximum(alive.sum(1, keepdims=True) - 1, 1)
    others = ((groups.sum(1, keepdims=True) - groups) / rivals).reshape(played.shape)[played]
    gains = gains[played]
    return gains - others * np.clip(gains @ others / (others @ others + 1e-300), 0, 1)


def prepare_fit(own: Rollouts) -> None:
    prepare(score_values, own)
    prepare(generalised_advantages, own.paid, own.lengths, 0.0, own.paid, 0.0, own.paid)


@kernel
def generalised_advantages(
    paid: Array, lengths: Array, gamma: float, values: Array, decay: float, out: Array
) -> None:
    for rollout in range(len(out)):
        later, gain = 0.0, 0.0
        for step in range(lengths[rollout] - 1, -1, -1):
            gain = paid[rollout, step] + gamma * (later + decay * gain) - values[rollout, step]
            out[rollout, step], later = gain, values[rollout, step]


def _few_pairs(count: int) -> tuple[Array, Array]:
    """Each feature with the time left, with itself and with 1."""
    every = np.arange(count + 1)
    return np.tile(every, 3), np.concatenate([0 * every, every, 0 * every + count])


def _basis(size: int, features: int) -> Array:
    """A row for each value: its place on a line, that squared, and if there is room its own."""
    line = np.linspace(-1, 1, size)
    own = np.eye(size) if (size + 2) * features <= _MOST_COLUMNS else np.zeros((size, 0))
    return np.column_stack([line, line**2, own])


def _penalties(basis: Array, features: int) -> Array:
    scales = np.ones((len(_OWN_SCALES), basis.shape[1], features))
    scales[:, 1, :-1] = 0.3  # the curvature seldom depends much on the state
    scales[:, 2:] = np.reshape(_OWN_SCALES, (-1, 1, 1))
    return scales.reshape(len(scales), -1) ** -2.0
