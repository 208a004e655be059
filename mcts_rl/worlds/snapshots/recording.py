"""Noting how an episode came about, so that it can be played again."""

import copy
from typing import Any

import gymnasium as gym

from mcts_rl.errors import EnvError


class Event:
    """A reset or a step, with the state of `np_random` just before it. It never changes."""

    __slots__ = ("arguments", "chance", "earlier")

    def __init__(self, earlier: "Event | None", chance: Any, arguments: Any) -> None:
        self.earlier, self.chance, self.arguments = earlier, chance, copy.deepcopy(arguments)

    def history(self) -> list["Event"]:
        """The reset, then every step up to this one."""
        events = [self]
        while events[-1].earlier is not None:
            events.append(events[-1].earlier)
        return events[::-1]


class Tape(gym.Wrapper[Any, Any, Any, Any]):
    """Lies directly on an environment, where it sees actions after every wrapper's changes."""

    latest: Event | None = None
    observation: Any = None
    ended = False

    @property
    def spec(self) -> Any:  # type: ignore[override]
        return self.env.spec

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        event = Event(None, self.np_random.bit_generator.state, {"seed": seed, "options": options})
        result = self.env.reset(seed=seed, options=options)
        self.latest, self.observation, self.ended = event, result[0], False
        return result

    def step(self, action: Any) -> Any:
        event = self.latest and Event(self.latest, self.np_random.bit_generator.state, action)
        result = self.env.step(action)
        self.latest, self.observation, self.ended = event, result[0], bool(any(result[2:4]))
        return result

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles get the history as a list, since a chain would overflow the stack."""
        events = self.latest.history() if self.latest else []
        return vars(self) | {"latest": [(event.chance, event.arguments) for event in events]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, latest=None)
        for chance, arguments in state["latest"]:
            self.latest = Event(self.latest, chance, arguments)


class Recorded(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Lets a planner search an environment that cannot be copied, by replaying its episode.

    Args:
        env: wrap it before `reset`. It must draw random numbers from `np_random`, and be
            registered or take no arguments.

    Raises:
        Error: if `env` is not a Gymnasium environment.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        if not isinstance(env, gym.Env):
            raise EnvError(f"Recorded wraps a Gymnasium environment, not {env!r}")
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        innermost: Any = self
        while isinstance(innermost.env, gym.Wrapper):
            innermost = innermost.env
        if not isinstance(innermost, Tape):
            innermost.env = Tape(innermost.env)


class RecordedInCase(Recorded):
    """For an environment that a command makes. It is replayed only if nothing else will do."""
