"""The built package, away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]
PROGRAM = """
import sys
sys.modules["torch"] = sys.modules["distributed"] = None
import envs, models, train, mcts_rl
from mcts_rl.files import shipped_folder
print(mcts_rl.__file__, envs.whose, models.whose, train.whose)
for path in sorted(shipped_folder("models").glob("*.safetensors")):
    print(path.name, bool(mcts_rl.load_prior(path).training))
print(len(list(shipped_folder("envs").glob("*.toml"))))
import gymnasium
print(gymnasium.make("mcts_rl/2048-v0").action_space)
"""


def test_the_wheel_carries_its_data_and_leaves_a_users_modules_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("MCTS_RL_COMPILE", "0")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        assert {name.split("/")[0].split("-")[0] for name in archive.namelist()} == {"mcts_rl"}
        archive.extractall(site := tmp_path / "site")
    for name in ("envs/__init__.py", "models/__init__.py", "train.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("whose = 'mine'")
    variables = os.environ | {"PYTHONPATH": str(site)}
    said = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=variables)
    first, *priors, missions, actions = said.decode().splitlines()
    assert first == f"{site / 'mcts_rl' / '__init__.py'} mine mine mine"
    assert priors == [f"{path.name} True" for path in sorted(ROOT.glob("models/*.safetensors"))]
    assert int(missions) == len(list(ROOT.glob("envs/*.toml")))
    assert actions == "Discrete(4)"
