"""Errors about an environment's name, options and twin."""

import gymnasium as gym
import pytest

import mcts_rl
from mcts_rl.envs.registry import make


@pytest.mark.parametrize(
    ("name", "wrong", "meant"),
    [
        ("othello", "sise", "size"),
        ("othello", "oponent", "opponent"),
        ("CartPole-v1", "rendermode", "render_mode"),
        ("skat", "simplifed", "simplified"),
    ],
)
def test_a_mistyped_option_suggests_the_nearest(name, wrong, meant):
    with pytest.raises(mcts_rl.Error, match=rf"(?i)did you mean '?{meant}"):
        make(name, {wrong: 1})


def test_a_mistyped_pettingzoo_game_suggests_the_nearest():
    pytest.importorskip("pettingzoo")
    with pytest.raises(mcts_rl.Error, match="did you mean classic/tictactoe"):
        make("pettingzoo/tictacto_v3")


def test_an_openspiel_game_without_options_says_so():
    pytest.importorskip("pyspiel")
    with pytest.raises(mcts_rl.Error, match="takes no options; leave out the option size"):
        make("openspiel/tic_tac_toe", {"size": 4})


def test_a_twin_that_is_not_rules_is_refused():
    with pytest.raises(mcts_rl.Error, match=r"mcts_rl\.Rules, not None"):
        mcts_rl.Planner(mcts_rl.Twinned(gym.make("CartPole-v1"), None, print))
