"""Settings of a tree search that do not go together, or do not suit the world."""

import dataclasses

from mcts_rl.drivers.config import SHARING_KEYS, spec_budget_hint
from mcts_rl.drivers.driver import Request, needs_board, needs_only_costs, needs_portable
from mcts_rl.errors import SettingError, argument
from mcts_rl.search.protocols import Traits


def check_tree_settings(traits: Traits, request: Request) -> None:
    config = request.config
    if config.backup == "max" and traits.players > 1:
        raise SettingError("backup=max is for one player; leave it out")
    if config.backup in ("minimax", "mixed") and not traits.zero_sum:
        raise SettingError(f"backup={config.backup} is for zero-sum games of two; use backup=mean")
    if config.selection == "gumbel" and config.simulations is None:
        raise SettingError(
            "gumbel must know in advance how many simulations it has; "
            f"give {argument('simulations')}{spec_budget_hint()}"
        )
    if config.prune:
        needs_only_costs(traits, "prune=true")
    if config.nodes:
        needs_portable(traits, "nodes")
    _check_alpha_beta(traits, request)
    _check_sharing(traits, request)


def _check_alpha_beta(traits: Traits, request: Request) -> None:
    config = request.config
    evaluator = request.evaluator
    for key in ("lookahead", "endgame", "knowledge"):
        if getattr(config, key):
            needs_board(traits, key)
            if config.gamma < 1 or config.horizon:
                raise SettingError(f"{key} takes no gamma or horizon; leave those out, or {key}")
    if config.knowledge and not hasattr(traits.rules, "_candidates"):
        raise SettingError("knowledge is for hex, connect4 and mancala; leave it out")
    if config.knowledge and not (config.solver and evaluator.is_compiled):
        raise SettingError(
            "knowledge needs the solver and no torch network; add solver=true, or leave it out"
        )
    if config.lookahead and not (config.heuristic or evaluator.value_network):
        raise SettingError(
            "lookahead needs values for its leaves; give a value network as prior, or add "
            "heuristic=true"
        )


def _check_sharing(traits: Traits, request: Request) -> None:
    """Check the techniques that carry statistics from one sequence of moves to another."""
    config = request.config
    asked = [key for key in SHARING_KEYS if getattr(config, key)]
    if asked and (traits.sampled_actions or traits.only_costs or config.merge):
        raise SettingError(
            f"{asked[0]} needs listed actions, and is not for missions or merge=true; leave it out"
        )
    if config.transpositions:
        portable = traits.portable and request.evaluator.is_compiled
        needs_portable(dataclasses.replace(traits, portable=portable), "transpositions=true")
        if traits.stochastic or not traits.zero_sum:
            raise SettingError(
                "transpositions=true is for one player or two at zero sum, with no chance or "
                "hidden state; leave it out"
            )
    if config.grave and not config.rave:
        raise SettingError("grave needs RAVE; add rave=100, or use the agent rave")
    if config.ngrams and (config.rollout != "random" or config.mix):
        raise SettingError(
            "ngrams takes the place of random rollouts; add rollout=random, and leave out mix"
        )
