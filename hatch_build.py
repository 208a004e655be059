"""Puts models/ inside the wheel's package. An editable install reads it from the checkout."""

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ShipPriors(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if version != "editable":  # there, a second mcts_rl folder would hide the checkout's
            build_data["force_include"]["models"] = "mcts_rl/shipped"
