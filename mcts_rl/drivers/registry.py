"""Which `Driver` serves a request."""

from mcts_rl.drivers.driver import Driver, Request
from mcts_rl.drivers.exact import ExactSearch
from mcts_rl.drivers.exchange import ExchangeSearch
from mcts_rl.drivers.independent import ONE_CORE, IndependentSearch
from mcts_rl.drivers.map_reduce import MapReduceSearch
from mcts_rl.drivers.mccfr import OutcomeSampling
from mcts_rl.drivers.minimax import HybridSearch, MinimaxSearch
from mcts_rl.drivers.no_search import NoSearch
from mcts_rl.drivers.threads import ThreadedSearch
from mcts_rl.search.protocols import Traits

_DRIVERS: list[type[Driver]] = [
    NoSearch,
    OutcomeSampling,
    ExactSearch,
    MinimaxSearch,
    HybridSearch,
    MapReduceSearch,
    ExchangeSearch,
    IndependentSearch,
    ThreadedSearch,
    *ONE_CORE,
]


def driver_for(traits: Traits, request: Request) -> type[Driver]:
    """The first that supports it. All are asked, so no setting is ignored that cannot be met."""
    supporting = [kind for kind in _DRIVERS if kind.supports(traits, request)]
    return supporting[0]
