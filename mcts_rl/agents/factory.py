"""`Agent`, and making a Planner or an Engine from a spec."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

from mcts_rl.agents.engine import Engine
from mcts_rl.agents.planner import Planner
from mcts_rl.agents.specs import GTP, describe, parse
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.no_search import POLICY
from mcts_rl.errors import SettingError

AnyPlanner: TypeAlias = Planner | Engine


@dataclass(frozen=True)
class Agent:
    """An agent with objects of your own, for `evaluate`, `self_play`, `sweep` and `tournament`.

    Args:
        spec: a spec such as "auto" or "puct:c=2", or a SearchConfig.
        prior, value, policy: as a `Planner` takes them.

    Raises:
        Error: if `spec` is faulty, or is a `gtp:` engine and anything else is given.
    """

    spec: str | SearchConfig = "auto"
    _: KW_ONLY
    prior: Any = None
    value: Callable[[Any], Any] | None = None
    policy: Any = None

    def __post_init__(self) -> None:
        if parse(self.spec).name == GTP and self._arguments:
            raise SettingError("a gtp: engine takes no prior, value or policy; leave them out")

    @property
    def _arguments(self) -> dict[str, Any]:
        given = {"prior": self.prior, "value": self.value, "policy": self.policy}
        return {name: own for name, own in given.items() if own is not None}

    @property
    def _label(self) -> str:
        names = {
            role: own
            if isinstance(own, str)
            else getattr(own, "__name__", getattr(own, "source", type(own).__name__))
            for role, own in self._arguments.items()
        }
        if self.spec == POLICY and "policy" in names:
            return names["policy"]
        words = (
            name if name == f"the {role}" else f"{role} {name}" for role, name in names.items()
        )
        return " with ".join(filter(None, [describe(self.spec), " and ".join(words)]))


AgentLike: TypeAlias = str | SearchConfig | Agent | Callable[..., Any]


def as_agent(given: AgentLike) -> Agent:
    """A function, or a model of Stable-Baselines3, plays with no search."""
    if isinstance(given, Agent):
        return given
    is_policy = callable(given) or hasattr(given, "predict")
    return Agent(POLICY, policy=given) if is_policy else Agent(given)  # type: ignore[arg-type]


def make_agent(
    env: Any, agent: str | SearchConfig, seed: int | None = None, **arguments: Any
) -> AnyPlanner:
    if (spec := parse(agent)).name == GTP:
        return Engine(env, spec.settings["command"], **arguments)
    return Planner(env, agent, seed=seed, **arguments)
