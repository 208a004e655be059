"""Planning in the one state that some moves lead to."""

from typing import Any, NamedTuple

from mcts_rl.agents.factory import AnyPlanner
from mcts_rl.agents.planner import Planner
from mcts_rl.agents.specs import parse
from mcts_rl.arena.episodes import play_episode
from mcts_rl.arena.players import Player
from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import SettingError
from mcts_rl.games.position import Position
from mcts_rl.rng import seed_or_any
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.game_wrappers import position_of
from mcts_rl.worlds.registry import rules_of, start_episode


class Analysis(NamedTuple):
    plan: Plan
    position: Position | None  # None unless it is a board game
    planner: AnyPlanner
    view: tuple[Any, Any] = None, None  # the observation and info that were planned from


def analyse(
    env: Any, player: Player, moves: str | None, board: str | None, seed: int | None
) -> Analysis:
    """`moves` are a game's own notation, or any other environment's action numbers."""
    if rules_of(env):
        env = env.unwrapped.two_sided()
        env.reset(options={"moves": moves, "board": board})
        planner = player.planner(env, seed)
        return Analysis(planner.plan(), position_of(env), planner)
    if board is not None:
        raise SettingError("--board is for board games; give action numbers with --moves instead")

    episode = start_episode(env, seed_or_any(seed))
    words = (moves or "").replace(",", " ").split()
    planner = player.planner(episode.subject, seed)
    lister = Planner(episode.subject, "random")
    played: list[Any] = []

    def next_move(_: int) -> Any:
        if len(played) == len(words):
            return None
        listed = lister.plan(*episode.view, **episode.told()).actions.tolist()
        legal = {str(action): action for action in listed}
        if parse(player.agent).believes:  # it must see each step
            planner.plan(*episode.view, **episode.told())
        played.append(word := words[len(played)])
        if word not in legal:
            numbers = [name for name in legal if name.lstrip("-").isdigit()]
            remedy = (
                f"try one such as {', '.join(numbers[:10])}" if numbers else "leave out --moves"
            )
            raise SettingError(
                f"move {len(played)}, {word!r}, is not the number of a legal action; {remedy}"
            )
        return legal[word]

    play_episode(episode, next_move)
    if episode.player == ENDED:
        raise SettingError(f"the episode ends at move {len(played)}; give fewer moves")
    return Analysis(planner.plan(*episode.view, **episode.told()), None, planner, episode.view)
