"""The episodes in .npz files, folders, Minari datasets, or what `self_play` returned."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from mcts_rl.compile.jit import Array
from mcts_rl.errors import FileError, SettingError
from mcts_rl.files import listed_paths
from mcts_rl.records import episodes, minari
from mcts_rl.records.observation_rows import Layout
from mcts_rl.records.record import Records


def arrays_in(name: str, given: Any, layout: Layout) -> Iterator[tuple[object, dict[str, Array]]]:
    """Each source's name, and its arrays by role. `name` is the environment's."""
    if isinstance(given, Records):
        if given.env != name:
            raise SettingError(
                f"the records are games of {given.env}, not of {name}; use that environment"
            )
        columns = episodes.columns_of(given.games)
        yield "the records", episodes.by_role(columns, "the records", layout)
        return
    for path in [given] if minari.is_dataset(given) else listed_paths(given):
        if minari.is_dataset(path):
            for source, arrays in minari.episodes_in(path):
                yield source, episodes.by_role(arrays, source, layout)
        else:
            for file in episodes.npz_files(path):
                yield file, episodes.read(file, layout)


class OneEpisode(NamedTuple):
    place: str  # for messages
    observations: Array  # [N, D]
    actions: list[Any]  # as the environment takes them
    seed: int | None
    has_more: bool  # whether another follows it in its file


def nth_episode(name: str, given: Any, both: tuple[Any, Any], number: int) -> OneEpisode:
    """Episodes count from 1. `both` are the spaces of observations and of actions."""
    layout = Layout(both[0])
    space = both[1]
    passed = 0
    for source, found in arrays_in(name, given, layout):
        found.pop("masks", None)
        steps = episodes.steps_in(found, source, layout, int(np.prod(space.shape)), 0)
        if (index := number - 1 - passed) >= len(steps.lengths):
            passed += len(steps.lengths)
            continue
        place = f"episode {index + 1} of {source}"
        first = int(steps.lengths[:index].sum())
        own = slice(first, first + steps.lengths[index])
        seeds = found.get("seeds", np.zeros(0)).ravel()  # one for each step, or for each episode
        at = {len(steps.actions): first, len(steps.lengths): index}.get(len(seeds))
        actions = [row.reshape(space.shape).astype(space.dtype) for row in steps.actions[own]]
        if not isinstance(space, spaces.Box):
            for step, (action, row) in enumerate(zip(actions, steps.actions[own], strict=True), 1):
                if action not in space or (action.ravel() != row).any():
                    raise FileError(
                        f"{place}, step {step}: {row.squeeze()} is not in {space}; "
                        "check the environment"
                    )
        return OneEpisode(
            place,
            steps.observations[own],
            [int(x) if isinstance(space, spaces.Discrete) else x for x in actions],
            None if at is None or not 0 <= seeds[at] < 2**64 else int(seeds[at]),
            index + 1 < len(steps.lengths),
        )
    held = f"only {passed:,}; give a lower number" if passed else "none; check the path"
    raise FileError(f"there is no episode {number} in {given}, which has {held}")
