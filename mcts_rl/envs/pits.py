"""A Mancala board as text and as a picture. X's pits run along the bottom to the store at right."""

from collections.abc import Iterator

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.games.position import Position

_CELL = 72  # pixels
_WOOD, _HOLLOW, _LIT, _STONE = (222, 184, 110), (150, 112, 58), (120, 84, 36), (244, 242, 234)
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def hollows(position: Position) -> Iterator[tuple[int, int, float, float, int]]:
    """Each pit's and store's owner, number, place across and down, and stones."""
    pits = position.game.action_count
    for (player, _, pit), stones in np.ndenumerate(position.observe(0)):
        x, y = pit + 1.5, 1.0 if pit == pits else 1.5
        yield player, pit, *((pits + 2 - x, 2 - y) if player else (x, y)), int(stones)


def lines(position: Position) -> list[str]:
    (*first, first_store), (*second, second_store) = position.observe(0)[:, 0].astype(int)
    names = [f"({pit + 1})" for pit in range(len(first))]
    rows = names[::-1], second[::-1], first, names
    top, upper, lower, bottom = ("     " + "".join(f"{x:^5}" for x in row).rstrip() for row in rows)
    stores = f"O {second_store:<3}{' ' * 5 * len(first)}{first_store:>3} X"
    return [top, upper, stores, lower, bottom]


def picture(position: Position) -> Array:
    """uint8 [height, width, 3]. The pits of the player to move are darker."""
    down, across = np.indices((2 * _CELL, (position.game.action_count + 2) * _CELL)) / _CELL
    image = np.full((*down.shape, 3), _WOOD, np.uint8)
    places = across + 1j * down
    for player, _, x, y, stones in hollows(position):
        image[abs(places - complex(x, y)) < 0.46] = _LIT if player == position.player else _HOLLOW
        step = 0.38 / np.sqrt(max(stones, 12))
        for stone in range(stones):  # as the seeds of a sunflower lie
            spot = complex(x, y) + step * np.sqrt(stone + 0.5) * np.exp(1j * stone * _GOLDEN_ANGLE)
            image[abs(places - spot) < 0.68 * step] = _STONE
    return image
