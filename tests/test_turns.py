"""Environments that say whose turn it is, with one to three players."""

import functools

import gymnasium as gym
import numpy as np
import pytest
from worlds import Nim, first_plan

import mcts_rl


@pytest.mark.parametrize("stones", [5, 6, 7, 9])
@pytest.mark.parametrize("agent", ["auto", "uct", "rave"])
def test_nim_is_won_by_leaving_a_multiple_of_four(stones, agent):
    plan = first_plan(Nim(stones), agent, simulations=2000)
    assert plan.action + 1 == stones % 4
    assert plan.proven == (1 if agent == "auto" else None)


def test_a_lost_position_is_proven_lost():
    assert first_plan(Nim(8), simulations=2000).proven == -1


def test_planning_without_the_info_that_tells_the_turn_is_an_error():
    (env := Nim()).reset()
    with pytest.raises(mcts_rl.Error, match=r"plan\(observation, info\)"):
        mcts_rl.Planner(env).plan()


@pytest.mark.parametrize(
    ("info", "complaint"),
    [
        ({"to_play": "white"}, "number of a player"),
        ({"to_play": 0.5}, "number of a player"),
        ({}, "every step must give"),
        ({"to_play": 2}, 'must give info\\["rewards"\\]'),
        ({"to_play": 2, "rewards": [0, 0]}, "3 players"),
        ({"to_play": 1, "rewards": {"a": 0, "b": 0}}, "a reward for each player"),
        ({"to_play": 1, "rewards": [0, float("nan")]}, "finite"),
    ],
)
def test_a_faulty_info_is_named(info, complaint):
    class Faulty(Nim):
        def step(self, action):
            *result, own = super().step(action)
            return *result, info if self.stones == 4 else own

    with pytest.raises(mcts_rl.Error, match=complaint):
        first_plan(Faulty(9))


@pytest.mark.parametrize(("at_reset", "later"), [({"to_play": 0}, {}), ({}, {"rewards": [0, 0]})])
def test_turns_that_are_only_half_told_get_a_warning(at_reset, later):
    class Silent(Nim):
        def reset(self, **arguments):
            return super().reset(**arguments)[0], at_reset

        def step(self, action):
            return *super().step(action)[:4], later

    with pytest.warns(UserWarning, match="world of one player"):
        first_plan(Silent(), simulations=10)


class Pots(gym.Env):
    """Each player in turn takes the pot at either end of a row, and is paid it at once."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, players=3, length=6):
        self.players, self.length = players, length
        self.observation_space = gym.spaces.Box(0, 1, (length,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.pots, self.turn = tuple(self.np_random.random(self.length).tolist()), 0
        return self.show(), {"to_play": 0}

    def show(self):
        return np.array(self.pots + (0,) * (self.length - len(self.pots)), np.float32)

    def step(self, action):
        pot, self.pots = self.pots[-action], self.pots[:-1] if action else self.pots[1:]
        rewards = pot * np.eye(self.players)[self.turn]
        self.turn = (self.turn + 1) % self.players
        return self.show(), pot, not self.pots, False, {"to_play": self.turn, "rewards": rewards}


@functools.cache
def max_n(pots, turn, players):
    """The returns after each action."""
    options = []
    for pot, left in ((pots[0], pots[1:]), (pots[-1], pots[:-1])):
        after = (turn + 1) % players
        later = max(max_n(left, after, players), key=lambda x: x[after]) if left else 0
        options.append(later + pot * np.eye(players)[turn])
    return options


@pytest.mark.parametrize("players", [2, 3, 5])
@pytest.mark.parametrize("seed", [0, 1])  # where no player is nearly indifferent
def test_each_player_seeks_their_own_return(players, seed):
    plan = first_plan(env := Pots(players), seed=seed, simulations=4000)
    exact = [returns[0] for returns in max_n(env.pots, 0, players)]
    assert plan.value == pytest.approx(max(exact), abs=0.1)
    assert plan.proven is None


def test_a_value_function_gives_every_players_return():
    def value(observation):
        return [observation.sum() / 3] * 3

    assert first_plan(Pots(), value=value, simulations=50).value > 0
    with pytest.raises(mcts_rl.Error, match="each of the 3 players"):
        first_plan(Pots(), value=lambda observation: 0.0)


def test_two_players_change_seats():
    result = mcts_rl.evaluate(Nim(9), baseline="auto", games=6, simulations=2000, seed=0)
    assert result.agent.returns == (1, -1) * 3
    assert (result.score, result.difference, result.sees_hidden) == (0.5, None, False)


def test_three_players_take_every_seat_against_the_baseline_in_that_seat():
    class LastWins(Pots):
        def step(self, action):
            *result, info = super().step(action)
            return *result, info | {"rewards": [0, 0, float(not self.pots)]}

    fixed = mcts_rl.evaluate(LastWins(), agent="random", baseline="random", games=6, seed=0)
    assert fixed.agent.returns == fixed.baseline.returns == (0, 0, 1) * 2
    result = mcts_rl.evaluate(Pots(), baseline="random", games=45, simulations=100, seed=0)
    assert 0.1 < result.interval[0] < result.difference < result.interval[1]
    assert result.score > 0.6
