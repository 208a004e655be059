"""Restoring a state by playing its episode again in a second environment."""

import copy
from typing import Any

import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.utils import EzPickle

from mcts_rl.worlds.snapshots.chance import Chance
from mcts_rl.worlds.snapshots.comparing import same
from mcts_rl.worlds.snapshots.copying import Copier
from mcts_rl.worlds.snapshots.engines import Engine, Unsuitable, made_private
from mcts_rl.worlds.snapshots.layers import all_layers
from mcts_rl.worlds.snapshots.recording import Event, Tape


class Replay(Engine):
    """The past is replayed with the random numbers it had. The future gets fresh ones."""

    name, owns_attributes, has_keys = "replay", True, False
    reads_original = True
    _rebuilds = False  # whether every replay needs a new environment

    def __init__(self, env: Any, chance: Chance) -> None:
        super().__init__(env, chance)
        self._real_tape = next(layer for layer in all_layers(env) if isinstance(layer, Tape))
        self._tape = Tape(self._another())
        self._lent: list[tuple[Any, Any, object]] = []

    def _another(self) -> Any:
        original, spec = self._original, self._original.spec
        ways: list[Any] = []
        if spec is not None and (entry := spec.entry_point):
            ways.append(
                lambda: (entry if callable(entry) else load_env_creator(entry))(**spec.kwargs)
            )
        if isinstance(original, EzPickle):  # a subclass may have left these to its parent
            ways.append(
                lambda: type(original)(*original._ezpickle_args, **original._ezpickle_kwargs)
            )
        for way in (*ways, type(original)):
            try:
                made = way()
                break
            except Exception as error:
                fault = error
        else:
            raise Unsuitable(f"a second one cannot be made ({fault}), so register it") from fault
        made_private(vars(made.unwrapped), Chance())  # a replay rewinds this generator
        return made.unwrapped

    def stand_ins(self) -> dict[int, Any]:
        return {id(self._real_tape): self._tape, id(self._original): self._tape.env}

    def read_original(self, copier: Copier) -> Event:
        if (latest := self._real_tape.latest) is None:
            raise Unsuitable("it was reset before Recorded wrapped it, so reset it again")
        while not same(self._replay(latest), self._real_tape.observation):
            if self._rebuilds:
                raise Unsuitable("replaying its episode ends in another observation")
            self._rebuilds = True
        return latest

    def capture(self) -> Event | None:
        return self._tape.latest

    def restore(self, state: Event) -> None:
        self._replay(state)

    def _replay(self, latest: Event) -> Any:
        for holder, key, generator in self._lent:
            holder[key] = generator
        if self._rebuilds:
            self._tape.env = self._another()
        env = self._tape.env
        start, *steps = latest.history()
        _rewind(env, start.chance)
        observation, _ = env.reset(**copy.deepcopy(start.arguments))
        for step in steps:
            _rewind(env, step.chance)
            observation = env.step(copy.copy(step.arguments))[0]
        self._lent = self._chance.lend_to(env, depth=3)
        self._tape.latest = latest
        self._chance.reseed_within(env)
        return observation


class ReplayAfresh(Replay):
    """For an environment whose reset leaves traces of the last episode, as BipedalWalker's does."""

    _rebuilds = True


def _rewind(env: Any, state: dict[str, Any]) -> None:
    if type(env.np_random.bit_generator).__name__ != state["bit_generator"]:
        env.np_random = np.random.Generator(getattr(np.random, state["bit_generator"])())
    env.np_random.bit_generator.state = state
