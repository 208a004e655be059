"""Every usual action space, and every usual place for a mask."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from worlds import END, Table, first_plan

import mcts_rl

every_search = pytest.mark.parametrize("agent", ["auto", "uct"])


class Target(gym.Env):
    """One step, which pays more the nearer the action is to `goal`."""

    observation_space = spaces.Discrete(1)

    def __init__(self, space, goal, mask=None, allowed=lambda _: True):
        self.action_space, self.goal, self.mask, self.allowed = space, goal, mask, allowed

    def reset(self, *, seed=None, options=None):
        return 0, {} if self.mask is None else {"action_mask": self.mask}

    def step(self, action):
        assert action in self.action_space
        assert self.allowed(action)
        return 0, -float(np.abs(np.subtract(action, self.goal)).sum()), True, False, {}


@every_search
@pytest.mark.parametrize(
    ("space", "goal"),
    [
        (spaces.Discrete(3, start=-1), -1),
        (spaces.MultiDiscrete([3, 4], start=[-1, 10]), [-1, 12]),
        (spaces.MultiDiscrete([[2, 2], [3, 1]]), [[1, 0], [2, 0]]),
        (spaces.MultiBinary(4), [1, 0, 0, 1]),
        (spaces.Box(-2, 3, (2,)), [3, -2]),
        (spaces.Box(0, 2, (), np.int64), 1),
        (spaces.Box(-np.inf, np.inf, (1,)), [0]),
    ],
    ids=str,
)
def test_the_best_action_is_found(space, goal, agent):
    plan = first_plan(Target(space, goal), agent)
    assert plan.action in space
    assert np.array_equal(plan.action, goal)
    assert len(plan.actions) == len(plan.visits)
    assert first_plan(Target(space, goal), "random").action in space


def test_a_box_is_searched_more_finely_with_a_larger_budget():
    def error(simulations):
        env = Target(spaces.Box(-1, 1, (1,)), 0.37)
        return -np.mean([first_plan(env, seed=s, simulations=simulations).value for s in range(5)])

    assert error(1000) < 0.05 < error(10)


BY_PART = (np.array([1, 1, 0], np.int8), np.array([0, 1], np.int8))


@every_search
@pytest.mark.parametrize("mask", [BY_PART, np.concatenate(BY_PART), [0, 1, 0, 1, 0, 0]])
def test_masks_of_several_parts(mask, agent):
    env = Target(spaces.MultiDiscrete([3, 2]), [2, 0], mask, lambda a: a[0] < 2 and a[1] == 1)
    assert first_plan(env, agent).actions.tolist() == [[0, 1], [1, 1]]


@pytest.mark.parametrize("size", [3, 40])
def test_a_binary_mask_forces_or_frees_each_bit(size):
    mask = np.array([0, 1] + [2] * (size - 2), np.int8)
    env = Target(spaces.MultiBinary(size), 1, mask, lambda action: action[:2].tolist() == [0, 1])
    assert first_plan(env).action.sum() > (size - 1) / 2


MASK = np.array([0, 1, 1], np.int8)


class InInfo(Table):
    def info(self):
        return {"action_mask": MASK}


class InMethod(Table):
    def action_masks(self):
        return MASK.astype(bool).tolist()


def in_observation(moves):
    return gym.wrappers.TransformObservation(
        Table(moves), lambda s: {"state": s, "action_mask": MASK}, None
    )


@every_search
@pytest.mark.parametrize("make", [InInfo, InMethod, in_observation])
def test_a_masked_action_is_never_stepped_and_gets_no_prior(make, agent):
    moves = {0: [None, (0, 1), (0, 1)], 1: [None, (0, 2), (1, END)], 2: [None] + [(0, END)] * 2}
    plan = first_plan(make(moves), agent, prior=lambda _: [1, 0, 0])  # None cannot be stepped
    assert (plan.actions.tolist(), plan.priors.tolist()) == ([1, 2], [0.5, 0.5])
    assert plan.line[1] == 2


@pytest.mark.parametrize(
    ("env", "arguments", "cause"),
    [
        (Target(spaces.Dict(a=spaces.Discrete(2)), 0), {}, "Dict"),
        (Target(spaces.Discrete(10**9), 0), {}, "limit"),
        (Target(spaces.Discrete(2), 0, [0, 0]), {}, "allows nothing"),
        (Target(spaces.Discrete(2), 0, [1, 1, 1]), {}, "has 3 entries"),
        (Target(spaces.Box(0, 1), 0), {"prior": lambda _: [1]}, "can be listed"),
        (Target(spaces.Box(0, 1), 0), {"agent": "auto:merge=true"}, "merge=true is for"),
    ],
)
def test_what_cannot_be_searched_is_named(env, arguments, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        first_plan(env, **arguments)
