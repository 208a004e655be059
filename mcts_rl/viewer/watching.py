"""A planned episode as a page."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcts_rl.agents.factory import AgentLike
from mcts_rl.arena.episodes import play_episode, seats_in
from mcts_rl.arena.players import Player, player_for
from mcts_rl.drivers.plan import Plan
from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.errors import whole_number
from mcts_rl.rng import seed_or_any
from mcts_rl.search.protocols import ENDED
from mcts_rl.viewer.pages import Page, assemble
from mcts_rl.viewer.scenes import Scenes, board_scene, layout_of, scene_of, short
from mcts_rl.worlds import showing
from mcts_rl.worlds.episode import Episode
from mcts_rl.worlds.facts import facts_of
from mcts_rl.worlds.game_wrappers import position_of
from mcts_rl.worlds.registry import rules_of, start_episode

_MOST_STEPS = 5000
_MOST_BYTES = 40e6
_CANDIDATES = 8


@dataclass(frozen=True)
class EpisodePage(Page):
    """A `Page` that steps through one episode.

    Attributes:
        returns: each player's.
    """

    returns: list[float]

    def __str__(self) -> str:
        label = "Return" if len(self.returns) == 1 else "Returns"
        return f"{label}: {', '.join(f'{x:g}' for x in self.returns)}\n{super().__str__()}"


def watch(
    env: EnvLike,
    *,
    agent: AgentLike = "auto",
    simulations: int | None = None,
    seconds: float | None = None,
    steps: int = _MOST_STEPS,
    seed: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> EpisodePage:
    """Play one episode, and return a page with each state beside the search that chose its action.

    Args:
        env, options: an environment or its name, and the arguments to make it with.
        agent: it takes every seat.
        simulations, seconds: the budget of each move.
        steps: the most to play.
        seed: of the episode and of the planner.

    Raises:
        Error: if a setting is faulty, or `env` cannot be searched.
    """
    player = player_for(agent, simulations, seconds)
    with opened(env, options) as made:
        return episode_page(made, player, seed, whole_number("steps", steps, 1))


def episode_page(
    env: Any, player: Player, seed: int | None, most: int = _MOST_STEPS
) -> EpisodePage:
    game = rules_of(env)
    seed = seed_or_any(seed)
    env = env.unwrapped.two_sided() if game else env
    seats = 2 if game else seats_in(env)[0]
    scenes = Scenes(_MOST_BYTES)
    render = showing.Renderer()
    episode = start_episode(env, seed)
    steps: list[dict[str, Any]] = []
    planners = [player.planner(episode.subject, seed + seat) for seat in range(seats)]

    def scene() -> int | None:
        if game:
            return scenes.add(board_scene(position_of(env)))
        if (look := render(episode.subject) if scenes.has_room else None) is None:
            seen = episode.view[0] if episode.player == ENDED else episode.shown()[0]
            look = showing.observation_look("" if seen is None else seen, not scenes.has_room)
        return scenes.add(scene_of(look))

    def choose(mover: int) -> Any:
        if len(steps) == most:
            return None
        seat = mover if seats > 1 else 0
        plan = planners[seat].plan(*episode.view, **episode.told())
        config = getattr(getattr(planners[seat], "_request", None), "config", None)
        reach = getattr(config, "gamma", 1), getattr(config, "horizon", None)
        steps.append(
            _described(episode, plan, bool(game))
            | {"player": seat, "scene": scene(), "reach": reach}
        )
        return plan.action

    play_episode(episode, choose, "Step")
    rewards = np.array(episode.rewards_of(seats))
    is_over = episode.player == ENDED
    for number, step in enumerate(steps):
        gamma, horizon = step.pop("reach")
        later = rewards[number:, step["player"]]
        is_known = is_over or (horizon is not None and horizon <= len(later))
        real = later[:horizon] @ gamma ** np.arange(len(later[:horizon]))
        step |= {"reward": short(later[0]), "real": short(real) if is_known else None}
    returns = rewards.sum(axis=0).tolist()
    data = {"steps": steps, "last": scene(), "scenes": scenes.listed, "layout": layout_of(game)}
    data |= {
        "returns": list(map(short, returns)),
        "over": is_over,
        "gamma": gamma,
        "horizon": horizon,
    }
    title = f"{player.name} in {game.title if game else facts_of(env).name}, seed {seed}"
    return EpisodePage(assemble("episode", title, data), returns)


def _described(episode: Episode, plan: Plan, is_board: bool) -> dict[str, Any]:
    def name(action: Any) -> str:
        if is_board:
            return plan._name(action)
        return showing.action_name(episode.subject, episode.player, action)

    if is_board:
        line = plan._line_names()
    else:
        line = showing.line_names(episode.subject, episode.player, plan)
    return {
        "value": short(plan.value),
        "line": line,
        "candidates": candidates_of(plan, name, _CANDIDATES),
    }


def candidates_of(plan: Plan, name: Any, most: int) -> list[dict[str, Any]]:
    """The plan's own action first, and then the most visited."""

    def described(index: int) -> dict[str, Any]:
        action = plan.actions[index].tolist() if plan.actions.ndim == 1 else plan.actions[index]
        return {
            "name": name(action),
            "action": action if isinstance(action, int) else None,
            "visits": plan.visits[index],
            "share": short(plan.policy[index]),
            "value": short(plan.values[index]),
            "prior": short(plan.priors[index]),
        }

    is_other = np.array([not np.array_equal(action, plan.action) for action in plan.actions])
    order = np.lexsort((-plan.priors, -plan.visits, is_other))
    return [described(index) for index in order[:most].tolist()]
