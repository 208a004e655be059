"""Puts priors, missions and 2048 in the wheel. An editable install reads the checkout's."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ShipData(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if version != "editable":  # there, a second mcts_rl folder would hide the checkout's
            missions = (f"envs/{path.name}" for path in Path(self.root, "envs").glob("*.toml"))
            for source in ("models", "envs/game_2048.py", *missions):
                build_data["force_include"][source] = f"mcts_rl/shipped/{source}"
