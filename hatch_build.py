"""Puts priors, missions, 2048 and this machine's compiled kernels in the wheel.

An editable install reads the checkout's. MCTS_RL_COMPILE=0 leaves all compiling to the first use.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MACHINE_CODE = "mcts_rl/machine_code"


class ShipData(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        code = Path(self.root, MACHINE_CODE)
        if compiles := os.environ.get("MCTS_RL_COMPILE") != "0":
            self._compile_into(code)
        if version != "editable":  # there, a second mcts_rl folder would hide the checkout's
            missions = (f"envs/{path.name}" for path in Path(self.root, "envs").glob("*.toml"))
            for source in ("models", "envs/game_2048.py", *missions):
                build_data["force_include"][source] = f"mcts_rl/shipped/{source}"
            if compiles and code.is_dir():
                build_data["force_include"][MACHINE_CODE] = MACHINE_CODE

    def _compile_into(self, folder: Path) -> None:
        """Whatever fails here is compiled on first use."""
        with tempfile.TemporaryDirectory() as cache:
            words = [sys.executable, "-m", "mcts_rl", "compile"]
            subprocess.run(
                words, cwd=self.root, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=False
            )
            for made in Path(cache).glob("mcts-rl/*"):
                for old in set(folder.glob("*")) - {folder / made.name}:
                    shutil.rmtree(old)
                shutil.copytree(made, folder / made.name, dirs_exist_ok=True)
