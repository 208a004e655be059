"""What each agent's name means in each world. train/presets.py tunes the numbers."""

from typing import Any

from mcts_rl.drivers.config import BUDGETS
from mcts_rl.priors.loading import shipped_network
from mcts_rl.priors.network_file import NetworkPrior
from mcts_rl.search.protocols import Traits

_UCTMAX: dict[str, Any] = {
    "heuristic": True,
    "order": True,
    "backup": "mixed",
    "expand_after": 0,
    "solver": True,
    "c": 0.06,
}
_ANY_WORLD: dict[str, dict[str, Any]] = {
    "rave": {"rave": 100},
    "puct": {"selection": "puct", "rollout": "prior"},
    "gumbel": {"selection": "gumbel", "rollout": "prior"},
    "minimax": {"heuristic": True, "order": True, "rollout": "none"},
    "uctmax": _UCTMAX,
    "hybrid": _UCTMAX | {"traps": 2},
}

_GAMES: dict[str, dict[str, dict[str, Any]]] = {
    "othello": {"puct": {"sharpen": 2}, "rave": {"rave": 10}},
    "connect4": {"puct": {"sharpen": 1.5}, "rave": {"rave": 10}},
    "go": {
        "puct": {"rave": 1000, "expand_after": 8, "widen": 0.4, "sharpen": 1.3},
        "rave": {"rave": 1000, "c": 0.03, "expand_after": 4},
    },
    "hex": {
        "puct": {"rave": 300, "expand_after": 6, "widen": 0.4},
        "rave": {"rave": 1000, "c": 0.0, "expand_after": 8},
    },
}
# Measured at equal time only. The studies count nodes, and keep the plain hybrid.
_TIMED_HYBRID: dict[str, dict[str, Any]] = {"mancala": {"lookahead": 2, "c": 0.12}}
_BEST_PATH = {
    "selection": "epsilon-greedy",
    "expand_after": 0,
    "backup": "max",
    "prune": True,
    "final": "mean",
}
_RAVE_PAYS = ("go", "hex")  # so `auto` takes it when there is no prior

# The exploration constant of each selection rule, where an agent does not set its own.
_C = {
    "ucb1": 1.0,
    "ucb1-tuned": 1.0,
    "puct": 1.5,
    "epsilon-greedy": 0.7,
    "gumbel": 0.1,
    "regret": 0.5,
}
_GAME_C = {
    "othello": {"ucb1": 0.35},
    "connect4": {"ucb1": 0.5, "puct": 1.2},
    "mancala": {"ucb1": 0.55},
    "go": {"ucb1": 0.3, "puct": 0.8},
    "hex": {"ucb1": 0.3, "puct": 0.8},
}

_NETWORK_C = {"puct": 0.5, "gumbel": 0.3}  # in games
# A small network misjudges life and death in Go, which rollouts play out.
_GO_CONVOLUTION = _GAMES["go"]["puct"] | {"c": _GAME_C["go"]["puct"], "mix": 0.25}
# Up to 9x9, self-play is quick enough to teach it values that deserve more trust.
_SMALL_GO_CONVOLUTION = _GO_CONVOLUTION | {"mix": 0.6, "expand_after": 2, "rave": 100}
# Tuned in short searches, and kept to those: at 0.55 s a move they did worse against Pachi.
_SHORT_SMALL_GO = _GO_CONVOLUTION | {"c": 0.22, "mix": 0.79, "expand_after": 1, "rave": 160}
_SHORT = {"seconds": 0.1, "simulations": 10_000, "nodes": 100_000}
# With a value network.
_VALUES: dict[str, Any] = {"expand_after": 1, "lookahead": 2, "c": 0.5, "endgame": 0.5}
_GAME_VALUES: dict[str, dict[str, Any]] = {
    "othello": {"c": 0.66, "sharpen": 0.27, "lookahead": 1, "endgame": 0.15},
    "connect4": {"backup": "mixed", "c": 0.34, "sharpen": 0.65, "lookahead": 1},
    "mancala": {"c": 0.43, "sharpen": 0.35, "lookahead": 1},
}
# With any of these keys `auto` keeps to patterns or, where it pays, the fast network.
_NOT_FOR_VALUES = {"rollout", "rollouts", "mix", "heuristic", "order", "rave", "ngrams", "spread"}
_NOT_FOR_VALUES |= {"grave", "nodes", "depth", "traps"}
_NETWORK_PAYS = ("othello",)
# Where `auto` takes a shipped convolutional network. Of the komis, only 7.5 was measured.
_CONVOLUTION_PAYS: dict[str, list[dict[str, Any]]] = {
    "go": [{"size": size, "komi": komi} for size in (9, 19) for komi in (5.5, 6, 6.5, 7, 7.5)],
    "hex": [{"size": 11, "swap": False}],
}

SAMPLED_WIDENING = 0.5


def preset(name: str, traits: Traits, has_prior: bool) -> dict[str, Any]:
    """The settings that `name` stands for."""
    game = traits.rules.name if traits.rules else ""
    if name == "auto" and traits.simultaneous:
        return {"selection": "regret"} | ({"rollout": "prior"} if has_prior else {})
    if name != "auto":
        return _ANY_WORLD.get(name, {}) | _GAMES.get(game, {}).get(name, {})
    if traits.only_costs:
        return _BEST_PATH | {"rollout": "prior" if has_prior else "random"}
    method = "puct" if has_prior else "rave" if game in _RAVE_PAYS else "uct"
    return preset(method, traits, has_prior) | {"solver": traits.zero_sum}


def default_network(traits: Traits, given: dict[str, Any]) -> Any:
    """The shipped network that `auto` takes in a game, or None where it keeps to the patterns."""
    rules, others = traits.rules, given.keys() & _NOT_FOR_VALUES
    if traits.compiled and not others and (values := shipped_network(rules, "value")):
        return values
    may_convolve = traits.compiled and (not others or "mix" in others)
    if may_convolve and rules.options in _CONVOLUTION_PAYS.get(rules.name, ()):
        return shipped_network(rules)
    return shipped_network(rules) if rules.name in _NETWORK_PAYS else None


def network_preset(name: str, is_board: bool, traits: Traits) -> dict[str, Any]:
    """What `name` stands for when a network gives both the priors and the values."""
    if name == "auto" and traits.simultaneous:
        return {"selection": "regret"}
    method = "puct" if name == "auto" else name
    tuned = {"c": _NETWORK_C[method]} if is_board and method in _NETWORK_C else {}
    return {"solver": name == "auto"} | _ANY_WORLD.get(method, {}) | tuned


def convolution_preset(name: str, prior: NetworkPrior, given: dict[str, Any]) -> dict[str, Any]:
    """What a convolutional network adds to that."""
    may_roll_out = given.get("mix") != 0 and given.get("rollout") != "none"
    if (name, prior.env) != ("auto", "go") or not may_roll_out:
        return {"expand_after": 0}
    if prior.options["size"] > 9:
        return _GO_CONVOLUTION
    are_short = [given[key] <= most for key, most in _SHORT.items() if given.get(key)]
    return _SHORT_SMALL_GO if any(are_short) or not are_short else _SMALL_GO_CONVOLUTION


def value_preset(name: str, game: str, given: dict[str, Any]) -> dict[str, Any]:
    """What `name` stands for with a value network, less whatever the `given` keys rule out."""
    if name != "auto":
        return _ANY_WORLD.get(name, {})
    settings = {"selection": "puct", "solver": True} | _VALUES | _GAME_VALUES.get(game, {})
    left_out = ["transpositions", "backup"] * (given.get("threads", 1) > 1 or "workers" in given)
    left_out += ["endgame"] * ("workers" in given or not given.get("solver", True))
    left_out += ["endgame", "lookahead"] * (given.get("gamma", 1) < 1 or "horizon" in given)
    return {key: value for key, value in settings.items() if key not in left_out}


def timed_preset(name: str, game: str | None, settings: dict[str, Any]) -> dict[str, Any]:
    """What `name` adds to its `settings` when their only budget is time."""
    is_timed = {key for key in BUDGETS if settings.get(key)} == {"seconds"}
    is_whole_game = settings.get("gamma", 1) == 1 and not settings.get("horizon")
    may_look_ahead = is_timed and is_whole_game and settings.get("heuristic")
    return _TIMED_HYBRID.get(game or "", {}) if name == "hybrid" and may_look_ahead else {}


def tuned_c(selection: str, game: str | None) -> float:
    return _GAME_C.get(game or "", {}).get(selection, _C[selection])
