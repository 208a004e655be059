"""The worked examples in envs/, and the Python in the manual."""

import re
from pathlib import Path

import numba
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import mcts_rl

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python\n" in page.read_text()
]


@pytest.fixture
def in_checkout(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(block, names)
    assert names["mcts_rl"] is mcts_rl


@pytest.mark.usefixtures("in_checkout")
def test_the_plain_environment():
    name = "envs.inventory:Inventory-v0"
    assert (
        mcts_rl.evaluate(name, baseline="random", games=5, simulations=200, seed=0).interval[0] > 0
    )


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
        ({"observed_bits": np.zeros((2, 2, 7, 7), int)}, "observed_bits"),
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
