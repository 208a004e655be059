"""Telling the user whether the planner sees more than the agent."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from mcts_rl.agents.specs import parse
from mcts_rl.arena.players import Player
from mcts_rl.errors import SettingError
from mcts_rl.rng import private_generator, seed_or_any
from mcts_rl.worlds.registry import rules_of, start_episode, world_of
from mcts_rl.worlds.world import Restart, World


def sees_hidden(env: Any, players: Sequence[Player]) -> bool | None:
    """As in `check`, for whichever of the `players` search. This resets `env`."""
    specs = [parse(player.agent) for player in players]
    if rules_of(env) or not any(spec.searches and not spec.believes for spec in specs):
        return False
    return at_start(env, 0, lambda world: world.sees_hidden(), twins=False)


def hidden_state_remark(sees: bool | None, specs: Sequence[str] = ()) -> str:
    """A sentence on the result of `sees_hidden` for the agents with these `specs`."""
    others = [spec for spec in specs if not _believes(spec)]
    if len(others) < len(specs) and sees is False:
        return "Beliefs rest on the observations alone. What reset does not draw counts as known"
    if len(others) < len(specs):
        verb = "sees" if sees else "may see"
        return f"{others[0]} {verb} state that the observations hide; give it belief=true too"
    if sees is None:
        return (
            "The planner may see more than the agent: a trial could not tell. "
            "It does not if the observation shows the whole state"
        )
    if sees:
        return "The planner sees more than the agent: state that the observations hide"
    return "The planner sees no more than the agent, as far as a trial shows"


def _believes(spec: str) -> bool:
    try:
        return parse(spec).believes
    except SettingError:  # the name of a function
        return False


def at_start(
    env: Any, seed: int | None, examine: Callable[[World], Any], twins: bool = True
) -> Any:
    """Reset `env`, and return what `examine` finds in its world."""
    episode = start_episode(env, seed_or_any(seed))
    world = world_of(episode.subject, twins=twins)
    world.reset(private_generator(seed))
    while True:
        with contextlib.suppress(Restart), world.visit(*episode.view):
            return examine(world)
