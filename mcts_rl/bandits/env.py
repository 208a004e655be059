"""A bandit whose arms pay 0 or 1."""

from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.envs.conventions import METADATA, action_number, check_render_mode
from mcts_rl.errors import EnvError, SettingError, real_number, whole_number

_MOST_ARMS = 1000
_BAR, _HEIGHT = 24, 120  # pixels: the width of a bar, and the height of the picture


def checked_arms(probabilities: Any) -> list[float]:
    """Each arm's probability, from numbers or from text such as `0.9,0.8`."""
    given = probabilities
    if isinstance(given, str):
        try:
            given = [float(word) for word in given.replace(",", " ").split()]
        except ValueError:
            given = None
    arms = list(given) if isinstance(given, Iterable) else []
    if not 2 <= len(arms) <= _MOST_ARMS:
        raise SettingError(
            f"probabilities must be 2 to {_MOST_ARMS:,} numbers, one for each arm, "
            f"not {probabilities!r}"
        )
    return [real_number("each of the probabilities", arm, 0, 1) for arm in arms]


class BanditEnv(gym.Env[Any, Any]):
    """The observation is each arm's pulls so far, and below them its successes."""

    _is_bandit = True  # so the rules for bandits can play it
    metadata = METADATA

    def __init__(
        self,
        probabilities: Any = (0.4, 0.5, 0.6),
        *,
        pulls: int = 100,
        render_mode: str | None = None,
    ) -> None:
        self._chances = checked_arms(probabilities)
        self._pulls = whole_number("pulls", pulls, 1, 10**7)
        self.arm_counts = np.zeros((2, len(self._chances)), np.float32)
        self.render_mode = check_render_mode(render_mode)
        self.action_space = gym.spaces.Discrete(len(self._chances))
        self.observation_space = gym.spaces.Box(0, pulls, self.arm_counts.shape)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.arm_counts = np.zeros_like(self.arm_counts)
        return self.arm_counts.copy(), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not 0 <= (arm := action_number(action)) < len(self._chances):
            raise SettingError(f"there is no arm {arm}; they go from 0 to {len(self._chances) - 1}")
        if (pulled := int(self.arm_counts[0].sum())) == self._pulls:
            raise EnvError("every pull has been used; reset the environment")
        reward = float(self.np_random.random() < self._chances[arm])
        self.arm_counts[:, arm] += 1, reward
        if self.render_mode == "human":
            self.render()
        return self.arm_counts.copy(), reward, pulled + 1 == self._pulls, False, self._info()

    def action_masks(self) -> np.ndarray:
        """Every arm may always be pulled."""
        return np.ones(len(self._chances), np.int8)

    def _info(self) -> dict[str, Any]:
        return {"action_mask": self.action_masks()}

    def resample_hidden(self, rng: np.random.Generator) -> None:
        """A planner's copy draws the probabilities from what the pulls so far have shown."""
        pulls, successes = self.arm_counts
        self._chances = rng.beta(1 + successes, 1 + pulls - successes).tolist()

    def render(self) -> Any:
        if self.render_mode == "rgb_array":  # a bar of pulls for each arm, green where they paid
            levels = np.linspace(max(self.arm_counts.max(), 1), 0.001, _HEIGHT)[:, None, None]
            shades = (self.arm_counts >= levels).sum(axis=1).repeat(_BAR, axis=1)
            shades[:, ::_BAR] = 0
            return np.array([(255, 255, 255), (170, 170, 170), (46, 125, 82)], np.uint8)[shades]
        counts = enumerate(self.arm_counts.T.astype(int))
        text = "".join(f"arm {arm}: {paid} of {pulls}\n" for arm, (pulls, paid) in counts)
        if self.render_mode == "human":
            print(text)
        return text if self.render_mode == "ansi" else None
