"""Skat, on compiled rules: three players, hidden cards, and a declarer against the other two."""

from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.games.rules.base import Rules
from mcts_rl.games.skat import dealing, features, playout, rules, views
from mcts_rl.games.skat.cards import ACTION_COUNT


class Skat(Rules):
    """The International Skat Order with Seeger-Fabian scores, or OpenSpiel's `simplified` game."""

    players = 3
    state = rules.STATE
    action_space = gym.spaces.Discrete(ACTION_COUNT)
    observation_space = views.OBSERVATION_SPACE
    feature_names = features.NAMES
    _preset = {"heuristic": True, "expand_after": 16, "c": 1.0}
    _prior = "skat"

    start, legal, step = rules.start, rules.legal, rules.step
    resample_hidden, rewind = dealing.resample_hidden, dealing.rewind
    observe = views.observe
    heuristic = playout.heuristic
    features = features.features

    def __init__(self, simplified: bool = False) -> None:
        self.params = {"simplified": np.bool_(simplified)}

    def action_name(self, state: Any, action: int) -> str:
        return views.action_name(state, action)

    def text(self, state: Any) -> str:
        return views.text(state, int(state.player))

    def _text_for(self, state: Any, seat: int) -> str:
        return views.text(state, seat)

    def _public_name(self, state: Any, action: int) -> str:
        return "discards" if state.phase == rules.DISCARDING else views.action_name(state, action)
