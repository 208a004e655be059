"""Starting a person's game, of whichever kind the environment calls for."""

from typing import Any, NamedTuple

from mcts_rl.arena.human_episode import HumanEpisode
from mcts_rl.arena.human_game import HumanGame
from mcts_rl.arena.players import Player
from mcts_rl.envs.lookup import game_of
from mcts_rl.envs.registry import make
from mcts_rl.errors import whole_number
from mcts_rl.records.game_file import stated_options
from mcts_rl.worlds.registry import rules_of


class PlaySettings(NamedTuple):
    """The settings of `mcts-rl play`."""

    env: str
    options: dict[str, Any]
    opponent: Player
    seat: int
    path: str | None
    seed: int | None

    def start(self, as_text: bool = False) -> HumanGame | HumanEpisode:
        if not (game := rules_of(made := make(self.env, self.options))):
            return HumanEpisode(made, self.opponent, self.seat, self.path, self.seed, as_text)
        if self.path is not None and (stated := stated_options(self.path, game)):
            game = game_of(self.env, stated | self.options)
        seat = whole_number("seat", self.seat, 0, 1)
        return HumanGame(game, self.opponent, seat, self.path, self.seed)
