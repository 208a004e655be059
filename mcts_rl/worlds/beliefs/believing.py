"""What the worlds that keep beliefs share: a belief for each player, and what a plan tells it."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError, SettingError
from mcts_rl.worlds.beliefs.filter import Belief, Model, Sight
from mcts_rl.worlds.snapshots.layers import steps_left, time_limit
from mcts_rl.worlds.world import Told, World


class Believing(World):
    """A mixin. List it before the kind of world, among the bases of a class."""

    _belief: Belief
    _seen: Told | None = None  # the last plan whose sight was taken in

    def begin_episode(self) -> None:
        self._beliefs: dict[int, Belief] = {}

    def note_choice(self, index: Any) -> None:
        if self.needs_roots:
            self._belief.chosen = self._as_played(self.action(index))

    @abstractmethod
    def _usual_particles(self, simulations: int | None) -> int: ...

    def _as_played(self, action: Any) -> Any:
        """An index or, where actions are not listed, a row of parts."""
        actions = self.action_set
        if (row := actions.row_of(action)) is None:
            raise SettingError(
                f"last_action={action!r} is not one action of this environment; give the action "
                "that you passed to step"
            )
        return row if actions.sampled else int(row @ actions.parts.strides)

    def _see(self, mover: int, observation: Any, legal: Sequence[int], is_alone: bool) -> None:
        """Add this turn to the mover's history, only once, as a plan may visit several times."""
        if observation is None:
            raise EnvError("belief=true plans from the observation; call plan(observation, info)")
        self._belief = self._beliefs.setdefault(mover, Belief())
        told = self.told
        if told is not self._seen:
            action = None if told.last_action is None else self._as_played(told.last_action)
            limit, left = time_limit(self.env), steps_left(self.env)
            steps = limit - (left or 0) if limit and is_alone else None
            self._belief.see(Sight(action, told.reward, mover, observation, legal), steps)
            self._seen = told

    def _particles(self, model: Model, generator: np.random.Generator) -> Array:
        count = self.config.particles or self._usual_particles(self.config.simulations)
        return self._belief.particles(model, count, generator, self.seconds)
