"""Which network a user asks for, in which environment."""

import dataclasses
import re
from typing import Any

import numpy as np

from mcts_rl.errors import SettingError, argument, nearest
from mcts_rl.games.game import Game
from mcts_rl.priors.guide import GAMMA
from mcts_rl.priors.network_file import CONVOLUTIONAL, CUSTOM, FAST, RESIDUAL, Architecture
from mcts_rl.priors.networks import bits_of
from mcts_rl.priors.planes import PLANES, check_readable

_MOST_INPUTS = 20_000
_BUILT_IN = FAST, CONVOLUTIONAL, RESIDUAL


def is_module(network: Any) -> bool:
    return hasattr(network, "state_dict") and not isinstance(network, type)


def architecture_for(network: Any, subject: Any, game: Game | None) -> Architecture:
    """`network` is a torch module, or words such as `fast` or `residual:3x32`."""
    if game:
        bits_of(game)
        shape = Architecture(
            CUSTOM, (), np.asarray(game.observed_bits).shape[1:], game.action_count, 2
        )
    else:
        reading = subject.reading
        heads = subject.actions.head_sizes.tolist()
        is_whole = isinstance(subject.example, np.ndarray) and reading.size == reading.raw_size
        sides = (subject.example.shape if is_whole else ()) or (reading.size,)
        parts = tuple(heads) if len(heads) > 1 else ()
        shape = Architecture(
            CUSTOM, (), sides, sum(heads), reading.players, GAMMA, parts, reading.players
        )
    if shape.inputs > _MOST_INPUTS:
        raise SettingError(
            f"observations and actions make {shape.inputs:,} inputs, and a network reads up to "
            f"{_MOST_INPUTS:,}; wrap the environment to make them fewer"
        )
    if is_module(network):
        return shape

    words = re.fullmatch(
        rf"({FAST}|{RESIDUAL}|{CONVOLUTIONAL})(?::([1-9]\d{{0,3}})x([1-9]\d{{0,3}}))?", str(network)
    )
    if not words:
        name = str(network).partition(":")[0]
        hint = "" if name in _BUILT_IN else nearest(name, _BUILT_IN)
        raise SettingError(
            f"{argument('network')} must be fast, convolutional or residual, with optional sizes "
            f"as in fast:256x64, or in Python a torch module; not {network!r}{hint}"
        )
    kind = words[1]
    usual = (3, 32) if kind != FAST else (256, 64) if shape.players > 1 else (64, 64)
    sizes = (int(words[2]), int(words[3])) if words[2] else usual
    if kind != FAST and not game:
        raise SettingError(f"a {kind} network is for board games; use fast, or your own module")
    if kind != FAST and (sizes[0] > 40 or sizes[1] > 512):
        raise SettingError(f"a {kind} network has at most 40 blocks of 512 channels; give fewer")
    if kind == CONVOLUTIONAL and game:
        check_readable(game)
        if sizes[1] % 8 or sizes[1] < PLANES:
            raise SettingError(
                f"a convolutional network has 16, 24, 32 and so on channels, not {sizes[1]}"
            )
        shape = dataclasses.replace(shape, observation=(PLANES, *game.shape))
    return dataclasses.replace(shape, kind=kind, sizes=sizes)
