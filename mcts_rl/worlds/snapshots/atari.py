"""Snapshots of Atari environments."""

from typing import Any

from mcts_rl.worlds.snapshots.chance import Chance
from mcts_rl.worlds.snapshots.copying import Copier
from mcts_rl.worlds.snapshots.engines import Engine


class _StickyEmulator:
    """An emulator whose sticky actions are drawn here.

    The emulator's own saved state leaves out the action that may stick, and either leaves out the
    generator that decides it or gives away its future.
    """

    def __init__(self, emulator: Any, stickiness: float, chance: Chance) -> None:
        self.emulator, self._stickiness, self._chance = emulator, stickiness, chance
        self.held: tuple[Any, ...] = ()
        self.asked: tuple[Any, ...] = ()  # the last action that it was given
        self.start: Any = None  # an episode's first state, if it has just been restored

    def act(self, *action: Any) -> Any:
        if self.start is not None:  # a reset may leave a frame half drawn, which no state records
            self.emulator.reset_game()
            self.emulator.restoreState(self.start)
        self.asked, self.start = action, None
        if not self._stickiness or self._chance.generator.random() >= self._stickiness:
            self.held = action
        return self.emulator.act(*self.held)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.emulator, name)


class Atari(Engine):
    name, has_keys, holds_action = "atari", False, True

    def __init__(self, env: Any, chance: Chance) -> None:
        import ale_py

        super().__init__(env, chance)
        real = self._original.ale
        loader = object.__new__(type(self._original))
        vars(loader).update(vars(self._original), ale=ale_py.ALEInterface())
        loader.ale.setFloat("repeat_action_probability", 0.0)
        loader.ale.setInt("max_num_frames_per_episode", real.getInt("max_num_frames_per_episode"))
        loader.ale.setBool("sound_obs", real.getBool("sound_obs"))
        loader.load_game()
        stickiness = real.getFloat("repeat_action_probability")
        self._private = _StickyEmulator(loader.ale, stickiness, chance)
        self._nothing = ale_py.Action.NOOP

    def stand_ins(self) -> dict[int, Any]:
        return {id(self._original.ale): self._private}

    def read_original(self, copier: Copier) -> Any:
        """ALE does not report the action that may stick, so assume it is the last one planned."""
        state = self._original.ale.cloneState(include_rng=False)
        held = self._private.asked if state.getEpisodeFrameNumber() else ()
        return state, held or (self._nothing, 1.0)

    def finish(self) -> None:
        self._private.asked = ()

    def capture(self) -> Any:
        return self._private.emulator.cloneState(include_rng=False), self._private.held

    def restore(self, state: Any) -> None:
        self._private.emulator.restoreState(state[0])
        self._private.held = state[1]
        self._private.start = None if state[0].getEpisodeFrameNumber() else state[0]

    def state_bytes(self) -> int:
        return len(self.capture()[0].serialize())
