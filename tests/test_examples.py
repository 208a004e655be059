"""The worked examples in envs/."""

import itertools
import warnings
from pathlib import Path

import gymnasium as gym
import numba
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import mcts_rl

ROOT = Path(__file__).parents[1]


@pytest.fixture
def in_checkout(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


@pytest.mark.usefixtures("in_checkout")
def test_the_plain_environment():
    name = "envs.inventory:Inventory-v0"
    assert (
        mcts_rl.evaluate(name, baseline="random", games=5, simulations=200, seed=0).interval[0] > 0
    )


@pytest.mark.usefixtures("in_checkout")
@pytest.mark.parametrize(
    "name",
    [
        "envs.compiled_inventory:CompiledInventory-v0",
        "envs.salesman:Salesman-v0",
        "mcts_rl/2048-v0",
    ],
)
def test_the_compiled_rules(name):
    check_env(gym.make(name).unwrapped, skip_render_check=True)
    match = mcts_rl.evaluate(name, baseline="random", games=6, simulations=50, seed=0)
    assert match.interval[0] > 0


@pytest.mark.usefixtures("in_checkout")
def test_the_salesman_is_proven_to_take_the_shortest_tour():
    env = gym.make("envs.salesman:Salesman-v0", cities=7)
    view, table = env.reset(seed=0), env.unwrapped.params.distances
    tours = ((0, *order, 0) for order in itertools.permutations(range(1, 7)))
    shortest = min(table[tour[:-1], tour[1:]].sum() for tour in tours)
    plan = mcts_rl.Planner(env, simulations=20_000, seed=0).plan(*view)
    assert plan.proven == pytest.approx(-shortest)


def test_2048_slides_and_merges_each_row_once():
    def slid(row):
        tiles, merged = [tile for tile in row if tile], []
        while tiles:
            pairs = tiles[1:2] == tiles[:1]
            merged.append((tiles[0] + pairs, pairs * 2 ** (tiles[0] + 1)))
            tiles = tiles[1 + pairs :]
        return [tile for tile, _ in merged] + [0] * (4 - len(merged)), sum(x for _, x in merged)

    env, generator = gym.make("mcts_rl/2048-v0").unwrapped, np.random.default_rng(0)
    for seed in range(200):
        env.reset(seed=seed)
        env.state.cells = (board := generator.integers(4, size=(4, 4))).ravel()
        turns = -(action := int(generator.integers(4)))  # so that the move is to the left
        rows, paid = zip(*map(slid, np.rot90(board, turns).tolist()), strict=True)
        expected = np.rot90(rows, -turns)
        assert env.action_masks()[action] == (expected != board).any()
        if (expected != board).any():
            after, reward, *_ = env.step(action)
            assert (reward, expected[after != expected].tolist()) == (sum(paid), [0])


@pytest.mark.usefixtures("in_checkout")
def test_the_compiled_game(tmp_path, command):
    from envs.four_in_a_row import FourInARowEnv

    name, prior = "envs.four_in_a_row:FourInARow-v0", tmp_path / "prior"
    check_env(FourInARowEnv(), skip_render_check=True)
    mcts_rl.train_patterns(name, self_play=100, seed=0, out=prior)
    match = mcts_rl.evaluate(name, agent=f'auto:prior="{prior}"', games=40, simulations=200, seed=0)
    assert match.interval[0] > 0.5
    assert mcts_rl.train_network(name, self_play=2, simulations=4).games == 2
    assert "makes 4" in command("inspect", prior, "--env", name, "--top", 3).out


@pytest.mark.usefixtures("in_checkout")
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"action_count": 5}, "below 5"),
        ({"observed_bits": np.zeros((2, 2, 7, 7), int)}, r"observed_bits\[.*names bit 0"),
        ({"observed_bits": np.zeros((2, 7, 7), int)}, "must have the shape"),
        ({"symmetries": [([0], [0])]}, "symmetries"),
        ({"max_moves": 3}, "outlasted"),
        ({"feature_groups": (mcts_rl.FeatureGroup("a", 2),) * 2}, "outside its group"),
        ({"legal": lambda board, actions: 0}, "numba.njit"),
        ({"play": numba.njit(lambda board, action: 0.5)}, "must pay"),
    ],
)
def test_a_broken_game_is_refused_before_compiled_code_trusts_it(fault, cause):
    from envs.four_in_a_row import FourInARow

    with pytest.raises(mcts_rl.Error, match=cause):
        mcts_rl.GameEnv(type("Broken", (FourInARow,), fault)())


@pytest.mark.usefixtures("in_checkout")
def test_a_false_symmetry_is_warned_of_and_true_ones_are_not():
    from envs.four_in_a_row import FourInARow

    def made(*grids):
        symmetries = [(grid.ravel(), grid.ravel()) for grid in grids]
        return mcts_rl.GameEnv(type("Mirrored", (FourInARow,), {"symmetries": symmetries})())

    grid = np.arange(49).reshape(7, 7)
    with warnings.catch_warnings(action="error"):
        made(grid, grid.T, np.rot90(grid))
    with pytest.warns(UserWarning, match=r"symmetries\[2\]"):
        made(grid, grid.T, np.roll(grid, 3, axis=1))
