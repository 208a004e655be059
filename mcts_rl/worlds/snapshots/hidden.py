"""Redrawing the state that a player cannot see, so that search cannot see it either."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.worlds.snapshots.layers import active_layers, descends_from, has_method

_IN_TAXI, _LAST_MOVE = 4, 3
_POKER = "leduc-holdem", "limit-holdem", "no-limit-holdem"  # as RLCard names them


class Hidden(NamedTuple):
    depth: int  # of the active layer that holds it
    redraw: Callable[[Any, np.random.Generator], None]
    # Whether the redrawn state depends on nothing but what is visible, at every step. Only then
    # can states that look alike be merged.
    anywhere: bool
    note: Callable[[Any], dict[str, Any]] = lambda _: {}  # attributes that `redraw` needs


def hidden_state(env: Any) -> Hidden | None:
    layers = active_layers(env)
    for depth, layer in enumerate(layers):
        if has_method(layer, "resample_hidden", 1):
            return Hidden(depth, lambda own, generator: own.resample_hidden(generator), False)
    if descends_from(layers[-1], "mcts_rl", "CompiledEnv") and layers[-1].rules.resample_hidden:
        return Hidden(-1, lambda own, generator: own._redraw(generator), False)
    if descends_from(layers[-1], "gymnasium", "BlackjackEnv"):
        return Hidden(-1, _redraw_hole_card, True)
    if descends_from(layers[-1], "gymnasium", "TaxiEnv") and layers[-1].fickle_passenger:
        return Hidden(-1, _redraw_fickleness, True, _note_pickup)
    if descends_from(layers[-1], "pettingzoo", "RLCardBase") and layers[-1].name in _POKER:
        return Hidden(-1, _redraw_poker, False)
    return None


def _redraw_poker(env: Any, generator: np.random.Generator) -> None:
    """The cards are sorted first, or their real order would sway the draw."""
    game = env.env.game
    mover = env.possible_agents.index(env.agent_selection)
    others = [player for seat, player in enumerate(game.players) if seat != mover]
    hands = [x.hand if isinstance(x.hand, list) else [x.hand] for x in others]
    unseen = sorted(itertools.chain(game.dealer.deck, *hands), key=str)
    game.dealer.deck = deck = [unseen[place] for place in generator.permutation(len(unseen))]
    for player in others:
        is_one = not isinstance(player.hand, list)
        player.hand = deck.pop() if is_one else [deck.pop() for _ in player.hand]


def _redraw_hole_card(env: Any, generator: np.random.Generator) -> None:
    env.dealer = [env.dealer[0], min(int(generator.integers(1, 14)), 10)]
    env.player.sort()  # the order of a hand plays no part, so equal hands can merge


def _note_pickup(env: Any) -> dict[str, Any]:
    """A passenger decides on the first move in the taxi. Until then, note where they get in."""
    row, column, passenger, _ = env.decode(env.s)
    just_in = (row, column) in env.locs and (env.lastaction or 0) > _LAST_MOVE
    if passenger != _IN_TAXI:
        return {"_pickup": env.locs[passenger]}
    return {"_pickup": (row, column) if just_in else None}


def is_undecided(taxi: Any) -> bool:
    """Whether a fickle passenger may yet change their destination, as far as can be seen."""
    row, column, passenger, _ = taxi.decode(taxi.s)
    pickup = (vars(taxi) if "_pickup" in vars(taxi) else _note_pickup(taxi))["_pickup"]
    return pickup is not None and (passenger != _IN_TAXI or pickup == (row, column))


def _redraw_fickleness(env: Any, generator: np.random.Generator) -> None:
    passenger = env.decode(env.s)[2]
    if not is_undecided(env):
        env._pickup = None
    elif passenger != _IN_TAXI:
        env._pickup = env.locs[passenger]
    env.fickle_step = env._pickup is not None and generator.random() < env.fickle_probability
