"""The environment that a prior is trained for, if it is not a board game."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from mcts_rl.arena.episodes import seats_in
from mcts_rl.arena.players import Player
from mcts_rl.arena.recording import Recorder
from mcts_rl.compile.jit import Array
from mcts_rl.envs.registry import EnvLike, maker
from mcts_rl.errors import EnvError, PriorError, SettingError, argument
from mcts_rl.priors.reading import Hooks, as_numbers, feature_rows, reading_of, rebuilt
from mcts_rl.worlds.actions import described
from mcts_rl.worlds.facts import facts_of, spaces_of
from mcts_rl.worlds.registry import start_episode


class Subject:
    """If it is not `played`, the environment is never reset, and only its spaces are read."""

    def __init__(
        self,
        made: Any,
        env: EnvLike,
        options: Mapping[str, Any] | None,
        *,
        played: bool,
        hooks: Hooks | None = None,
        shrinks: bool = True,
    ) -> None:
        """Without `hooks`, even those of the environment are left out."""
        self.make_env = maker(env, options)
        facts = facts_of(made)
        self.observation_space, actions = spaces_of(made)
        chosen = Hooks() if hooks is None else _chosen_hooks(hooks, facts.hooks, played)
        self.facts = facts = facts._replace(hooks=chosen)
        self.actions = facts.actions
        self.has_bounded_actions = isinstance(actions, Box) and actions.is_bounded()
        self.has_masks = "action_mask" in getattr(self.observation_space, "spaces", ())
        if played:
            self.players = seats_in(made)[0]
            episode = start_episode(made, 0)
            self.example = copy.deepcopy(episode.shown()[0])
        else:
            (space := copy.deepcopy(self.observation_space)).seed(0)
            self.players = 1
            self.example = space.sample()
        if self.example is None or not len(as_numbers(self.example)):
            raise EnvError(
                f"a prior needs observations made of numbers, and those of {facts.name} hold none; "
                "make it return its state as numbers, or search it without a prior"
            )
        self.reading = reading_of(
            self.example, facts, described(actions, made), self.players, shrinks
        )
        if any(facts.hooks) and self.actions.sampled:
            raise PriorError(
                f"features and afterstate need actions that can be listed, not {actions}; train "
                "without those functions"
            )
        if facts.hooks.features and played:
            self._check_features(made)

    def _check_features(self, made: Any) -> None:
        """A method that read the real environment would not follow the states of a search."""
        features: Any = self.facts.hooks.features
        before = feature_rows(features(self.example), self.actions.count)
        with warnings.catch_warnings(action="ignore"):
            Recorder(lambda: made, Player("random", {}), self.players)(1, most_steps=3)
        if not np.array_equal(
            before[1], feature_rows(features(self.example), None)[1], equal_nan=True
        ):
            raise PriorError(
                "features gave other rows for the same observation; it must go by the observation "
                "alone, so put there whatever it reads from the environment"
            )
        self.reading = self.reading.changed(features=list(before[0]))

    def feature_rows(self, raw: Array, legal: Array) -> Array:
        """float64 [N, A, F] for the numbers of N observations. Without features, F is 0."""
        if not (features := self.facts.hooks.features):
            return np.zeros((len(raw), 0, 0))
        seen = (rebuilt(self.example, *each) for each in zip(raw, legal, strict=True))
        names, rows = zip(
            *(feature_rows(features(x), self.actions.count) for x in seen), strict=True
        )
        if len(set(map(tuple, names))) > 1:
            raise PriorError("features must return the same columns for every observation")
        self.reading = self.reading.changed(features=list(names[0]))
        if (is_unknown := np.isnan(rows).all(axis=(0, 1))).any():
            raise PriorError(
                f"the feature {names[0][is_unknown.argmax()]!r} is always NaN; correct or remove it"
            )
        return np.array(rows)


def _chosen_hooks(given: Hooks, own: Hooks, played: bool) -> Hooks:
    """The `given` functions, and otherwise the environment's `own`.

    Self-play can use only one of the two: the one that was given, or else `afterstate`.
    """
    hooks = Hooks(given.features or own.features, given.afterstate or own.afterstate)
    if not (played and all(hooks)):
        return hooks
    if all(given):
        raise SettingError(
            f"self-play learns from {argument('features')} or from {argument('afterstate')}; "
            "leave out one of them"
        )
    return given if given.features else Hooks(afterstate=hooks.afterstate)
