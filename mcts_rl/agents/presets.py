"""What each agent's name means in each game. docs/results.md says how the numbers were chosen."""

from typing import Any

_ANY_WORLD: dict[str, dict[str, Any]] = {
    "rave": {"rave": 100},
    "puct": {"selection": "puct", "rollout": "prior"},
    "auto": {"solver": True},
}

_GAMES: dict[str, dict[str, dict[str, Any]]] = {
    "othello": {"puct": {"sharpen": 2}, "rave": {"rave": 10}},
    "connect4": {"puct": {"sharpen": 1.5}, "rave": {"rave": 10}},
}

# The exploration constant of each selection rule, where an agent does not set its own.
_C = {"ucb1": 0.7, "ucb1-tuned": 1.0, "puct": 1.5}
_GAME_C = {
    "othello": {"ucb1": 0.35},
    "connect4": {"ucb1": 0.5, "puct": 1.2},
}


def preset(name: str, game: str | None, has_prior: bool) -> dict[str, Any]:
    """The settings that `name` stands for."""
    if name == "auto" and has_prior:
        return preset("puct", game, has_prior) | {"solver": True}
    return _ANY_WORLD.get(name, {}) | _GAMES.get(game or "", {}).get(name, {})


def tuned_c(selection: str, game: str | None) -> float:
    return _GAME_C.get(game or "", {}).get(selection, _C[selection])
