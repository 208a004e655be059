"""How well a network predicts recorded moves and results."""

from typing import NamedTuple

import numpy as np

from mcts_rl.games.game import NO_ACTION
from mcts_rl.priors.networks import Network
from mcts_rl.train.neural.examples import NO_MOVE, Examples

_BATCH = 256


class Score(NamedTuple):
    positions: int
    forced: int
    top1: float
    log_likelihood: float
    value_error: float | None  # the mean square, where results are known


def score(network: Network, examples: Examples, pass_action: int = NO_ACTION) -> Score:
    """A `pass_action` is neither a move to predict nor a rival to one."""
    shape = network.architecture
    examples = examples.take(~np.isin(examples.policy, (NO_MOVE, pass_action)))
    forced, hits, likelihood, errors = 0, 0.0, 0.0, []
    for start in range(0, len(examples.values), _BATCH):
        batch = examples.take(slice(start, start + _BATCH))
        inputs, rows = batch.dense(shape).inputs, np.arange(len(batch.policy))
        logits, values = network.checked(inputs)
        legal = (inputs[:, -1 - shape.actions : -1] > 0) & (np.arange(shape.actions) != pass_action)
        logits = np.where(legal, logits.astype(np.float64), -np.inf)
        logits -= logits.max(axis=1, keepdims=True)
        forced += int((legal.sum(axis=1) == 1).sum())
        hits += ((logits[rows, batch.policy] == 0) / (logits == 0).sum(axis=1)).sum()
        likelihood += (logits[rows, batch.policy] - np.log(np.exp(logits).sum(axis=1))).sum()
        errors.append(((values - batch.values) ** 2)[np.isfinite(batch.values)])
    count, known = len(examples.values), np.concatenate(errors)
    error = float(known.mean()) if len(known) else None
    return Score(count, forced, float(hits / count), float(likelihood / count), error)
