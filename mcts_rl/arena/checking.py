"""What search finds out about an environment before it plans there."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym

from mcts_rl.agents.budgets import UNTRIED
from mcts_rl.agents.setup import Setup
from mcts_rl.agents.specs import describe, parse
from mcts_rl.arena.episodes import EpisodeRunner
from mcts_rl.arena.hidden_state import at_start, hidden_state_remark
from mcts_rl.arena.players import Player
from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.printing import Printable, Report
from mcts_rl.rng import seed_or_any
from mcts_rl.search.protocols import Traits
from mcts_rl.worlds.registry import rules_of
from mcts_rl.worlds.world import World

_REAL_STEPS = 20
_METHODS = {
    "atari": "the emulator's state, with sticky actions drawn afresh",
    "box2d": "its bodies, joints and contacts, with a small drift; mcts_rl.Recorded is exact",
    "compiled": "the state's bytes",
    "copy": "its attributes, sharing tables and spaces",
    "hook": "its own get_state and set_state",
    "mujoco": "the physics state",
    "openspiel": "OpenSpiel's clone",
    "replay": "playing the episode again, which costs more with every step",
}


@dataclass(frozen=True)
class Check(Printable):
    """What `check` found. `print` shows it as the command does."""

    method: str  # of taking snapshots
    snapshot_seconds: float  # to save one and restore one
    step_seconds: float
    players: int
    stochastic: bool  # whether the same actions were seen to end differently
    draws_random: bool  # search allows for chance wherever random numbers are drawn
    repeats: bool  # whether most steps lead to a state met before
    redraws_hidden: bool  # whether each simulation draws hidden state afresh
    auto: str  # a spec with the settings that `auto` takes here, its prior aside
    sees_hidden: bool | None = None  # whether search knows more than the observations tell
    path: str = "python"  # how search takes its steps: "compiled", "twin" or "python"
    reason: str = ""  # why it takes that path
    twin_step_seconds: float | None = None  # the other two costs are the Python version's
    auto_reason: str = ""  # the measurements that led to those settings

    def _report(self) -> Report:
        cost = f"{_microseconds(self.snapshot_seconds)} to save and restore, "
        cost += f"{_microseconds(self.step_seconds)} a step"
        if self.twin_step_seconds is not None:
            cost += f"; {_microseconds(self.twin_step_seconds)} a step of the twin"
        chance = "yes" if self.stochastic else "no"
        if self.draws_random and not self.stochastic and self.path != "twin":
            chance += ", as far as was seen; it draws random numbers, so search allows for chance"
        hidden = "redrawn for every simulation" if self.redraws_hidden else "not redrawn"
        if self.sees_hidden is not False:
            hidden += "; if the observations hide anything, use belief=true or resample_hidden"
        elif not self.redraws_hidden:
            hidden = "none found"
        lines = [
            f"Path:          {self.path}: {self.reason}",
            f"Snapshots:     {self.method}: {_METHODS[self.method]}",
            f"Cost:          {cost}",
            f"Players:       {self.players}",
            f"Stochastic:    {chance}",
            f"States repeat: {'often' if self.repeats else 'seldom, or they cannot be merged'}",
            f"Hidden state:  {hidden}",
            f"auto uses:     {self.auto}",
            f"Because:       {self.auto_reason}",
            hidden_state_remark(self.sees_hidden),
        ]
        return Report([], lines)


def _microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.{0 if seconds > 1e-5 else 3}f} µs"


def check(
    env: EnvLike, *, seed: int | None = None, options: Mapping[str, Any] | None = None
) -> Check:
    """Verify that `env` can be searched, and say how. This plays a few steps, and resets it.

    Args:
        env: a name, an id, a Gymnasium or PettingZoo environment, or an OpenSpiel game.
        seed: of the reset, and of the random steps that follow in a copy.
        options: the arguments with which a name or an id is made.

    Returns:
        The path that search takes and why, the way of taking snapshots, their cost in seconds,
        and what kind of world it is.
        `sees_hidden` is True if futures differ between states with the same history of
        observations, False if a trial found none that do, and None if it could not tell.

    Raises:
        Error: if `env` cannot be made or searched. The message names the remedy.
    """

    def examine(world: World) -> Check:
        world.look_for_faults()
        traits = world.survey()
        snapshot, step = world.costs()
        return Check(
            method=traits.method,
            snapshot_seconds=snapshot,
            step_seconds=step,
            players=traits.players,
            stochastic=world.outcomes_vary(),
            draws_random=traits.stochastic,
            repeats=traits.survey.repeats,
            redraws_hidden=traits.redraws_hidden,
            **_auto(world, traits),
            sees_hidden=world.sees_hidden(),
            path=world.path,
            reason=world.reason,
        )

    with opened(env, options) as made:
        seed = seed_or_any(seed)
        if isinstance(made, gym.Env) and not rules_of(made):
            runner = EpisodeRunner(lambda: made, [Player("uct:horizon=1", {"simulations": 1})])
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", UNTRIED)
                runner.play(seed, [0], most_steps=_REAL_STEPS)  # it checks the copy's predictions
        found = at_start(made, seed, examine)
        if found.path == "twin":
            stepped = at_start(made, seed, examine, twins=False)
            names = "method", "snapshot_seconds", "step_seconds", "draws_random", "redraws_hidden"
            return replace(
                found,
                twin_step_seconds=found.step_seconds,
                **{x: getattr(stepped, x) for x in names},
            )
        return found


def _auto(world: World, traits: Traits) -> dict[str, Any]:
    setup = Setup(parse("auto"), world, {})
    traits = traits if traits.provisional else setup.world.traits
    config = replace(setup.complete(traits).config, simulations=None)
    if config.search != "tree":
        config = replace(config, c=None, rollout=None)
    return {"auto": describe(config), "auto_reason": setup.choice(traits).reason}
