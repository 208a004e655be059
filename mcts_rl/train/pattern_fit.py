"""Fitting a pattern prior, and its values, to the choices in any environment but a board game."""

import dataclasses
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from mcts_rl.compile.jit import Array
from mcts_rl.errors import PriorError, argument, in_callers_terms
from mcts_rl.priors import action_features
from mcts_rl.priors.bradley_terry import Batch
from mcts_rl.priors.observations import (
    MAX_NUMBERS,
    NO_BINS,
    ObservationFeatures,
    bins_for,
    cuts_for,
    features_of,
)
from mcts_rl.priors.patterns import PatternPrior, fit_groups, from_fit, weights_of
from mcts_rl.priors.reading import Column
from mcts_rl.train.choices import Choices
from mcts_rl.train.subject import Subject

_BATCH_TEAMS = 2**18
_TRIED_STEPS = 6000  # the sample from which the features are chosen
_QUANTITY_BINS = 16
_WORTHWHILE = 1.2  # times the gain of shared features alone, that cells must bring
_SWEEPS, _FEW_SWEEPS = 200, 2
_DAMPING = 2.0
_VALUE_SWEEPS = 30


def blank_prior(subject: Subject, notes: dict[str, Any] | None = None) -> PatternPrior:
    """A prior that gives every action the same probability."""
    sizes = {"numbers": subject.reading.size, "actions": int(subject.actions.head_sizes.sum())}
    prior = PatternPrior(subject.facts.name, {}, notes or {}, 2, {}, NO_BINS | sizes)
    return dataclasses.replace(prior, reading=subject.reading.details, hooks=subject.facts.hooks)


def fit_choices(
    subject: Subject, choices: Choices, earlier: PatternPrior | None = None, is_noisy: bool = False
) -> PatternPrior:
    """With an `earlier` prior, it keeps that one's bins and starts from its strengths."""
    features = features_of(earlier) if earlier else _new_features(subject, choices, is_noisy)
    if is_noisy and not earlier:  # a full fit to negative targets would never end
        heads = np.split(choices.policy.clip(0), np.cumsum(subject.actions.head_sizes)[:-1], axis=1)
        choices = choices._replace(policy=np.hstack([x / x.sum(1, keepdims=True) for x in heads]))
    examples = contests(subject, features, choices)
    sweeps = _FEW_SWEEPS if earlier else _SWEEPS
    fits = fit_groups(features.feature_groups, examples, earlier, sweeps)
    prior = from_fit(features, fits, {}, earlier)
    has_values = subject.reading.has_values and len(features.bins.groups) > 0
    return dataclasses.replace(
        prior,
        observations=features.details,
        reading=subject.reading.changed(has_values=has_values).details,
        tables={"values": _fit_values(features, choices, earlier)} if has_values else {},
        hooks=subject.facts.hooks,
    )


class InputCheck:
    """Finds out whether the steps of training show a pattern prior anything to learn from."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._first: Array | None = None  # observation
        self._steps = 0
        self._is_informative = False

    def add(self, choices: Choices) -> None:
        if self._is_informative or not len(choices.legal):
            return
        self._steps += len(choices.legal)
        if not self._subject.reading.features:
            observations = np.nan_to_num(choices.observations)
            self._first = observations[0] if self._first is None else self._first
            self._is_informative = bool((observations != self._first).any())
        if not self._is_informative and (rows := _rows(self._subject, choices)).size:
            legal = choices.legal[:, :, None]
            lowest = np.fmin.reduce(rows, axis=1, where=legal, initial=np.inf)
            highest = np.fmax.reduce(rows, axis=1, where=legal, initial=-np.inf)
            self._is_informative = bool((lowest < highest).any())

    def warn_if_uninformative(self) -> None:
        if self._is_informative or self._steps < 2:
            return
        if self._subject.reading.features:
            message = (
                f"`features` gave every legal action the same row in each of {self._steps:,} "
                "steps, so the prior can learn nothing from it; make the rows differ between "
                "actions, or train without that function"
            )
        else:
            message = (
                f"the observation was the same in all {self._steps:,} steps, so the prior cannot "
                "learn which action suits which state; put the state in the observation (Rules "
                "write it in `observe`)"
            )
        warnings.warn(message, stacklevel=1)


def _columns(subject: Subject) -> list[Column]:
    if names := subject.reading.features:
        return [Column(name, name, np.zeros(0, np.int64)) for name in names]
    return [] if subject.actions.sampled else subject.reading.columns(subject.actions.count)


def _rows(subject: Subject, choices: Choices) -> Array:
    """Each action's row of numbers at each step, as float64 [N, A, C]."""
    if subject.reading.features or not (columns := _columns(subject)):
        return choices.rows
    return choices.observations[:, np.array([column.places for column in columns]).T]


def _new_features(subject: Subject, choices: Choices, is_noisy: bool) -> ObservationFeatures:
    """Beside features that they share, actions get their own only if those predict better."""
    reading = subject.reading
    columns = _columns(subject)
    if reading.size > MAX_NUMBERS and not columns:
        raise PriorError(
            f"an observation has {reading.size:,} numbers, and a pattern prior reads up to "
            f"{MAX_NUMBERS:,}; give a function as {argument('features')}, or use "
            f"{in_callers_terms('train_network', '--model network')}"
        )
    details = NO_BINS | {"numbers": reading.size, "actions": choices.legal.shape[1]}
    details |= bins_for(choices.observations) if reading.size <= MAX_NUMBERS else {}
    if not columns:
        return ObservationFeatures(subject.facts.name, details, reading)
    some = choices.take(slice(None, None, -(-len(choices.legal) // _TRIED_STEPS)))
    listed = action_features.quantities_for(columns, subject.actions.count, not reading.features)
    uncut = action_features.laid_out(listed, [[]] * len(listed))
    found = action_features.teams_of(uncut, _rows(subject, some), some.legal)[1]
    chosen = found[(some.policy == some.policy.max(axis=1, keepdims=True))[some.legal]]
    sample = np.vstack([found[:: max(1, len(found) // len(chosen))], chosen])
    cuts = [cuts_for(column, _QUANTITY_BINS, 2 * _QUANTITY_BINS) for column in sample.T]
    details |= {"quantities": listed, "quantity_cuts": cuts}
    shared, both = (
        ObservationFeatures(subject.facts.name, details | {"has_cells": x}, reading)
        for x in (False, True)
    )
    if is_noisy:
        return shared if reading.features else both
    gains = [_held_out_gain(subject, features, some) for features in (shared, both)]
    return both if gains[1] > _WORTHWHILE * gains[0] else shared


def _held_out_gain(subject: Subject, features: ObservationFeatures, choices: Choices) -> float:
    """The gain in log-likelihood over uniform choices, on the last fifth of the steps."""
    open_steps = np.flatnonzero(choices.legal.sum(axis=1) > 1)
    if len(open_steps) < 5:
        return 0.0
    fitted, held = map(choices.take, np.split(open_steps, [len(open_steps) * 4 // 5]))
    fits = fit_groups(features.feature_groups, contests(subject, features, fitted))
    weights = weights_of(from_fit(features, fits, {}), features.feature_groups)
    gain = 0.0
    for teams, counts, _, shares in contests(subject, features, held):
        logs = np.log(weights.strengths[teams + weights.offsets]).sum(axis=1, dtype=np.float64)
        totals = np.logaddexp.reduceat(logs, np.cumsum(counts) - counts)
        gain += logs @ shares - totals.sum() + np.log(counts).sum()
    return gain


def contests(subject: Subject, features: ObservationFeatures, choices: Choices) -> Iterator[Batch]:
    """A contest for each head of each step, unless it has only one legal output."""
    sizes = subject.actions.head_sizes
    outputs = features.action_count
    head_of = np.repeat(np.arange(len(sizes)), sizes)
    size = max(1, _BATCH_TEAMS // outputs)
    for start in range(0, len(choices.legal), size):
        some = choices.take(slice(start, start + size))
        steps, legal = some.legal.nonzero()
        teams = action_features.teams_of(features.quantities, _rows(subject, some), some.legal)[0]
        if features.has_cells:
            crossed = features.cells(some.observations)[steps] * outputs + legal[:, None]
            teams = np.hstack([crossed, teams], dtype=np.int32)
        counts = np.bincount(contest := steps * len(sizes) + head_of[legal])
        if (is_open := counts[contest] > 1).any():
            counts = counts[counts > 1]
            yield Batch(
                teams[is_open], counts, np.cumsum(counts) - counts, some.policy[some.legal][is_open]
            )


def _fit_values(
    features: ObservationFeatures, choices: Choices, earlier: PatternPrior | None
) -> Array:
    """Ridge regression on the cells, for each mover."""
    counts = features.cell_counts
    players = choices.values.shape[1]
    tables = np.zeros((players, counts.sum(), players), np.float32)
    if is_known := earlier is not None and "values" in earlier.tables:
        tables[:] = earlier.tables["values"]
    for mover in range(players):
        own = choices.take((choices.players == mover) & np.isfinite(choices.values).all(axis=1))
        if not len(own.legal):
            continue
        cells = (features.cells(own.observations) + np.cumsum(counts) - counts).ravel()
        starts = np.arange(len(own.legal) + 1) * len(counts)
        inputs = sparse.csr_array(
            (np.ones(len(cells)), cells, starts), (len(own.legal), counts.sum())
        )
        if not is_known:
            tables[mover] = own.values.mean(axis=0) / len(counts)
        scales = sparse.diags_array((inputs.sum(axis=0) + 1) ** -0.5)  # which speeds it up
        damped = sparse.vstack([inputs @ scales, _DAMPING * scales])
        for each, errors in enumerate((own.values - inputs @ tables[mover]).T):
            errors = np.append(errors, np.zeros(counts.sum()))
            tables[mover, :, each] += (
                scales @ sparse.linalg.lsqr(damped, errors, iter_lim=_VALUE_SWEEPS)[0]
            )
    return tables
