"""A pattern prior's strongest and weakest features, as people see them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mcts_rl.errors import unknown, whole_number
from mcts_rl.priors.patterns import Featured, PatternPrior, all_groups, with_shapes_of

_RARE = 1e-4  # as a share of all legal moves


@dataclass(frozen=True)
class Ranked:
    group: str
    caption: str
    diagram: tuple[str, ...]
    strength: float
    seen: int
    played: int


def legend(key: Mapping[str, str], patterns: Sequence[Ranked], drawing: str) -> list[str]:
    """The entries of `key` for the marks that appear. Between hexagons, a space is no mark."""
    used = {mark for pattern in patterns for mark in "".join(pattern.diagram)}
    used -= {" "} if drawing == "hexagons" else set()
    return [words for marks, words in key.items() if used & set(marks)]


def extremes(
    prior: PatternPrior, game: Featured, count: int, only: str | None
) -> tuple[list[Ranked], list[Ranked]]:
    """The `count` strongest and weakest features of `only` one group, or of all that are shapes.

    Rare features are left out, as their strengths are mostly noise.
    """
    whole_number("top", count, 1, 60)
    if only is not None and only not in prior.groups:
        raise unknown("group", only, prior.groups)
    game = with_shapes_of(prior, game)
    groups = [group for group in all_groups(game) if group.name == only]
    groups = groups or [g for g in game.feature_groups if g.pattern(g.size - 1).diagram]
    groups = groups or [group for group in game.feature_groups if group.name in prior.groups]
    learned = [prior.groups[group.name] for group in groups]
    owners = np.repeat(np.arange(len(groups)), [len(group.features) for group in learned])
    features, strengths, seen, played = map(np.concatenate, zip(*learned, strict=True))

    def ranked(index: int) -> Ranked:
        group = groups[owners[index]]
        caption, diagram = group.pattern(int(features[index]))
        return Ranked(
            group.name,
            caption,
            diagram,
            float(strengths[index]),
            int(seen[index]),
            int(played[index]),
        )

    enough = min(_RARE * learned[0].seen.sum(), np.sort(seen)[-2 * count :].min(initial=2**32 - 1))
    order = [i for i in np.argsort(strengths, kind="stable").tolist() if seen[i] >= enough]
    return [ranked(i) for i in order[::-1][:count]], [ranked(i) for i in order[:count]]
