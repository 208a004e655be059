"""Analysis in the formats of Leela Zero and KataGo, as KataGo's GTP_Extensions.md gives them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from mcts_rl.errors import SettingError, nearest
from mcts_rl.gtp import words
from mcts_rl.gtp.analysis import Analysis, Candidate, Forecast

_KEYS = ["interval", "minmoves", "maxmoves", "allow", "avoid"]
_SWITCHES = [
    "rootInfo",
    "ownership",
    "ownershipStdev",
    "movesOwnership",
    "movesOwnershipStdev",
    "pvVisits",
    "pvEdgeVisits",
    "noResultValue",
]
_USUAL_MOVES = 50


@dataclass
class Request:
    """The arguments of an analysis command."""

    is_katago: bool
    player: int
    interval: float = math.inf  # seconds
    fewest: int = 0
    most: int = _USUAL_MOVES
    avoided: set[int] = field(default_factory=set)
    switches: set[str] = field(default_factory=set)


def read_request(
    given: Iterable[str], is_katago: bool, to_play: int, vertex: Callable[[str], int], count: int
) -> Request:
    """Parse a command's arguments, for a board with `count` actions."""
    left = list(given)
    request = Request(is_katago, to_play)

    def take() -> str:
        if not left:
            raise SettingError("syntax error: a value is missing")
        return left.pop(0)

    if left and left[0].lower() in words.COLOURS:
        request.player = words.colour(take())
    if left and left[0][0].isdigit():
        left.insert(0, "interval")
    while left:
        if (key := take()) == "interval":
            request.interval = words.number(take(), 0, 1e9) / 100 or math.inf
        elif key == "minmoves":
            request.fewest = words.whole(take())
            request.most = max(request.most, request.fewest)
        elif key == "maxmoves":
            request.most = max(1, words.whole(take()))
        elif key in ("allow", "avoid"):
            player = words.colour(take())
            listed = take().split(",")
            actions = {vertex(word) for word in listed if word and word.lower() != "resign"}
            if words.whole(take()) and player == request.player:
                request.avoided |= actions if key == "avoid" else set(range(count)) - actions
        elif is_katago and key in _SWITCHES:
            if (value := take().lower()) not in ("true", "false"):
                raise SettingError(f"syntax error: {key} is true or false")
            request.switches |= {key} if value == "true" else set()
        else:
            known = [*_KEYS, *_SWITCHES] if is_katago else _KEYS
            raise SettingError(f"syntax error: unknown key {key}{nearest(key, known)}")
    return request


def info_line(analysis: Analysis, request: Request, name: Callable[[int], str]) -> str:
    found = analysis.candidates(request.fewest, request.most)
    parts = []
    forecasts = analysis.forecasts([x.line[0][0] for x in found]) if request.is_katago else []
    for order, own in enumerate(found):
        actions, visits = zip(*own.line, strict=True)
        parts += ["info move", name(actions[0]), f"visits {visits[0]}"]
        if request.is_katago:
            parts += [f"edgeVisits {visits[0]}", _katago_values(own.winrate, forecasts[order])]
            parts += [
                _katago_bounds(own),
                *["noResultValue 0.0"] * ("noResultValue" in request.switches),
            ]
        else:
            numbers = {"winrate": own.winrate, "prior": own.prior, "lcb": own.lower_bound}
            parts += [f"{key} {round(10000 * share)}" for key, share in numbers.items()]
        parts += [f"order {order} pv", *map(name, actions)]
        for key in sorted(request.switches & {"pvVisits", "pvEdgeVisits"}, reverse=True):
            parts += [key, *map(str, visits)]
        parts += _points(request, "movesOwnership", forecasts[order]) if forecasts else []
    if "rootInfo" in request.switches:
        values = _katago_values(found[0].winrate, forecasts[-1])
        parts += [f"rootInfo visits {analysis.plan.visits.sum()}", values]
    return " ".join(parts + (_points(request, "ownership", forecasts[-1]) if forecasts else []))


def _katago_values(winrate: float, forecast: Forecast) -> str:
    lead = f"{forecast.mean[0]:.2f}"
    return (
        f"utility {2 * winrate - 1:.6f} winrate {winrate:.6f} scoreMean {lead} "
        f"scoreStdev {forecast.deviation[0]:.2f} scoreLead {lead} scoreSelfplay {lead}"
    )


def _katago_bounds(own: Candidate) -> str:
    bound = own.lower_bound
    return f"prior {own.prior:.6f} lcb {bound:.6f} utilityLcb {2 * bound - 1:.6f}"


def _points(request: Request, key: str, forecast: Forecast) -> list[str]:
    lists = {key: forecast.mean, f"{key}Stdev": forecast.deviation}
    return [
        " ".join([own, *(f"{x:.3f}" for x in lists[own][1:].tolist())])
        for own in lists
        if own in request.switches
    ]
