"""Trained priors as the user gets them. Except in board games, each is also a policy function."""

import dataclasses
import functools
from typing import Any

import numpy as np
from gymnasium import spaces

from mcts_rl.errors import PriorError, SettingError
from mcts_rl.files import PathLike
from mcts_rl.priors.guide import Advisor, Guide
from mcts_rl.priors.loading import Prior, read_prior
from mcts_rl.priors.network_file import CUSTOM, NetworkPrior
from mcts_rl.priors.networks import torch_modules
from mcts_rl.priors.patterns import PatternPrior
from mcts_rl.priors.reading import Facts, Hooks, Reading, feature_rows, leaves
from mcts_rl.priors.workspace import pick
from mcts_rl.worlds.actions import actions_of, space_from
from mcts_rl.worlds.facts import hook_from
from mcts_rl.worlds.masks import find_mask


def load_prior(
    path: PathLike, *, module: Any = None, features: Any = None, afterstate: Any = None
) -> Prior:
    """Read a prior file, to give to a `Planner`, to `predict` or to further training.

    Beyond the board games the prior is also a function: `prior(observation)` is its best action.

    Args:
        path: a file that training wrote.
        module: for a prior trained from your own torch module, another like it.
        features, afterstate: for a prior trained with such a function, the same one, or `Rules`
            that have it. A `Planner` can also take it from the environment.

    Raises:
        Error: if the file is missing, damaged or from a later release, or `module` does not fit.
    """
    prior = with_hooks(read_prior(path), features, afterstate)
    if module is not None:
        if not isinstance(prior, NetworkPrior) or prior.architecture.kind != CUSTOM:
            raise SettingError(f"{path} was not trained from your own module; leave out module")
        prior = dataclasses.replace(prior, module=module)
        torch_modules().module_of(prior)  # raises an error if the module does not fit
    return acting(prior)


def with_hooks(prior: Prior, features: Any, afterstate: Any = None) -> Prior:
    hooks = Hooks(hook_from(features, "features"), hook_from(afterstate, "afterstate"))
    if not any(hooks):
        return prior
    reading = prior.reading if isinstance(prior, PatternPrior) else None
    if reading is None or (features is not None and not reading["features"]):
        name = "afterstate" if features is None else "features"
        raise SettingError(f"{prior.source} was trained with no function `{name}`; leave it out")
    return dataclasses.replace(prior, hooks=hooks)  # type: ignore[arg-type]


def acting(prior: Any) -> Any:
    """The same prior, as a function if it can be one."""
    if isinstance(prior, NetworkPrior):
        kind: Any = None if prior.architecture.is_for_board else ActingNetwork
    else:
        kind = None if getattr(prior, "observations", None) is None else ActingPatterns
    fields = {field.name: getattr(prior, field.name) for field in dataclasses.fields(prior)}
    return kind(**fields) if kind else prior


class _Acting:
    env: str
    reading: dict[str, Any] | None

    def __call__(self, observation: Any, action_mask: Any = None, player: int = 0) -> Any:
        """Its best action for `player`. Give any mask that the observation does not hold."""
        count = self._action_count(observation)
        if count not in (advisors := self._advisors):
            advisors[count] = self._new_advisor(count)
        advisor = advisors[count]
        actions = advisor.guide.facts.actions
        mask = find_mask(observation, None, None) if action_mask is None else action_mask
        legal = actions.legal(mask)
        advisor.ask(observation, legal, player)
        row = np.zeros(len(actions.parts.sizes))
        pick(advisor.address, 0.0, 0, row)
        return actions.value(row if actions.sampled else int(row @ actions.parts.strides), legal)

    def __getstate__(self) -> dict[str, Any]:
        return {k: x for k, x in vars(self).items() if not k.startswith("_")}

    @functools.cached_property
    def _advisors(self) -> dict[int | None, Advisor]:
        return {}

    @functools.cached_property
    def _counted_part(self) -> tuple[str, int] | None:
        """The name and the axis of a part of the observation that has a row for each action."""
        details = getattr(self, "observations", None) or {}
        if not self.reading or self.reading["features"] or not details.get("quantities"):
            return None
        reading = Reading(self.reading)
        name = reading.columns(details["actions"])[0].part
        shape = next(part.shape for part in reading.parts if part.name == name)
        return (name, shape.index(details["actions"])) if details["actions"] in shape else None

    def _action_count(self, observation: Any) -> int | None:
        """The number of actions in this observation, where it can differ from training's."""
        if self.reading and self.reading["features"] and (own := self.hooks.features):  # type: ignore[attr-defined]
            return len(feature_rows(own(observation), None)[1])
        name, axis = self._counted_part or ("", 0)
        shape = next((x.shape for own, x in leaves(observation) if own == name), ()) if name else ()
        return shape[axis] if axis < len(shape) else None

    def _new_advisor(self, count: int | None) -> Advisor:
        own: Any = self
        trained = (
            own.architecture.actions
            if isinstance(own, NetworkPrior)
            else own.observations["actions"]
        )
        about = self.reading["action_space"] if self.reading else {}
        try:
            space = space_from(about) if about else spaces.Discrete(trained)
        except (LookupError, TypeError, ValueError, AssertionError) as error:
            raise PriorError(
                f"{own.source} is damaged: its action space cannot be read; restore the file, or "
                "train again"
            ) from error
        if count not in (None, trained):
            space = spaces.Discrete(count or 1, start=int(np.ravel(about["start"])[0]))
        return Advisor(Guide(own, Facts(self.env, "", actions_of(space), Hooks())))


class ActingPatterns(_Acting, PatternPrior):
    """A pattern prior that can be called with an observation, for its best action."""


class ActingNetwork(_Acting, NetworkPrior):
    """A network that can be called with an observation, for its best action."""
