"""A pattern prior's strongest and weakest features, as people see them."""

from dataclasses import dataclass

import numpy as np

from mcts_rl.errors import unknown, whole_number
from mcts_rl.games.game import Game
from mcts_rl.models.patterns import PatternPrior


@dataclass(frozen=True)
class Ranked:
    group: str
    caption: str
    diagram: tuple[str, ...]
    strength: float
    seen: int
    played: int


def extremes(
    prior: PatternPrior, game: Game, count: int, only: str | None
) -> tuple[list[Ranked], list[Ranked]]:
    """The `count` strongest and weakest features, of all groups or `only` one."""
    whole_number("top", count, 1, 60)
    if only is not None and only not in prior.groups:
        raise unknown("group", only, prior.groups)
    groups = [group for group in game.feature_groups if only in (None, group.name)]
    learned = [prior.groups[group.name] for group in groups]
    owners = np.repeat(np.arange(len(groups)), [len(group.features) for group in learned])
    features, strengths, seen, played = map(np.concatenate, zip(*learned, strict=True))

    def ranked(index: int) -> Ranked:
        group = groups[owners[index]]
        caption, diagram = group.describe(int(features[index]))
        return Ranked(
            group.name,
            caption,
            diagram,
            float(strengths[index]),
            int(seen[index]),
            int(played[index]),
        )

    order = np.argsort(strengths, kind="stable").tolist()
    return [ranked(i) for i in order[::-1][:count]], [ranked(i) for i in order[:count]]
