"""From a spec and a Planner's arguments to a complete request."""

from typing import Any

from mcts_rl.agents.auto import Choice, choose
from mcts_rl.agents.budgets import DEFAULT_SIMULATIONS
from mcts_rl.agents.presets import NETWORK_PAYS, SAMPLED_WIDENING, network_preset, preset, tuned_c
from mcts_rl.agents.specs import CUSTOM, Spec
from mcts_rl.drivers.config import BUDGETS, TREE_KEYS, SearchConfig
from mcts_rl.drivers.driver import Request
from mcts_rl.drivers.minimax import MINIMAX
from mcts_rl.drivers.no_search import RULES
from mcts_rl.errors import PriorError, SettingError
from mcts_rl.priors.config import EvaluatorConfig, Function
from mcts_rl.priors.loading import shipped_network
from mcts_rl.priors.networks import Network
from mcts_rl.priors.observations import ObservationPolicy
from mcts_rl.priors.patterns import PatternPrior, shipped_prior
from mcts_rl.search.protocols import Traits
from mcts_rl.worlds.world import World


class Setup:
    """What the user asked for. `world` is stepped from Python if their prior or value needs it."""

    def __init__(
        self, spec: Spec, world: World, arguments: dict[str, Any], value: Function | None = None
    ) -> None:
        if twice := sorted(spec.settings.keys() & arguments.keys()):
            raise SettingError(
                f"{twice[0]} is given both in the agent and as an argument; keep one"
            )
        if value is not None and not callable(value):
            raise SettingError(f"value must be a function of an observation, not {value!r}")
        self.spec, self._given, self._value = spec, spec.settings | arguments, value
        if hasattr(getattr(world.env, "unwrapped", None), "_is_bandit"):
            if spec.name == "auto" and self._given.keys() <= {*BUDGETS, "settle"} and value is None:
                self.spec = Spec("thompson", {})
        elif spec.name in RULES:
            raise SettingError(
                f"the agent {spec.name} is for the bandit environment; in a tree, try uct"
            )
        prior = self._given.pop("prior", None)
        SearchConfig(**self._given)
        world = world.in_python() if callable(prior) or value is not None else world
        self._prior = prior = _prior(prior, spec.name, world)
        self.world = (
            world if world.can_compile(EvaluatorConfig(prior, value)) else world.in_python()
        )
        self.surveys = self.spec.name == "auto" or self._given.get("search", "tree") != "tree"
        if not self.world.traits.provisional:
            traits = self.world.survey() if self.surveys else self.world.traits
            settings = self.choice(traits).settings | self._given
            if settings.get("merge") or settings.get("search") == "novelty":
                self.world = self.world.for_merging()
        if not self.world.traits.compiled:
            self.world.simulator.keeps_observations = prior is not None or value is not None

    def choice(self, traits: Traits) -> Choice:
        """What `auto` adds to its preset in a user's world."""
        if not self.surveys or not traits.is_users:
            return Choice({}, "these settings measured best in this kind of world")
        given = self._given
        if given.get("heuristic") or isinstance(self._prior, Network):
            given = {"merge": False} | given
        return choose(traits, given, self._prior is not None or self._value is not None)

    def _check_without_tree(self, traits: Traits, search: str) -> None:
        others = sorted(self._given.keys() & TREE_KEYS)
        others += ["a prior or value"] * (self._prior is not None or self._value is not None)
        others += [f"the agent {self.spec.name}"] * (self.spec.name not in ("auto", "uct", CUSTOM))
        if others:
            raise SettingError(f"{others[0]} is for a tree; leave it out, or else search={search}")
        if not traits.factored:
            raise SettingError(
                f"search={search} is for one player in a Gymnasium environment with no hidden "
                "state; leave it out"
            )

    def complete(self, traits: Traits) -> Request:
        """Fill in what the user left open."""
        name, given, prior = self.spec.name, self._given, self._prior
        settings, chosen = preset(name, traits, prior is not None), self.choice(traits).settings
        is_tree = (chosen | given).get("search", "tree") == "tree"
        settings = settings | chosen if is_tree and not chosen.get("merge") else chosen
        if not is_tree:
            self._check_without_tree(traits, (chosen | given)["search"])
        if isinstance(prior, Network):
            settings = network_preset(name, prior.architecture.is_for_board) | {
                "gamma": prior.architecture.gamma
            }
        is_quick = isinstance(prior, PatternPrior | ObservationPolicy)  # a function may be slow
        has_value = EvaluatorConfig(prior, self._value).has_values(traits.zero_sum)
        if has_value or (name == MINIMAX and not _has_heuristic(traits)):
            settings["heuristic"] = False
        if has_value or given.get("merge") or (settings | given).get("heuristic"):
            settings["rollout"] = "random" if given.get("mix") else "none"
        elif settings.get("rollout") == "prior" and not is_quick:
            settings["rollout"] = "random"
        if traits.sampled_actions and is_tree:
            settings.setdefault("widen", SAMPLED_WIDENING)
        settings = {"rollout": "random"} | settings | given
        if settings["rollout"] != "none" and "expand_after" not in given and not traits.only_costs:
            settings["expand_after"] = settings.get("expand_after") or 1
        if not settings.keys() & BUDGETS:
            settings["simulations"] = DEFAULT_SIMULATIONS
        if name not in RULES:
            game = traits.rules.name if traits.rules else None
            settings.setdefault("c", tuned_c(SearchConfig(**settings).selection, game))
        config = SearchConfig(**settings)
        evaluator = EvaluatorConfig(
            prior=prior,
            value=self._value,
            rollout=settings["rollout"],
            sharpen=config.sharpen,
            gamma=float(config.gamma),
            has_horizon=config.horizon is not None and config.horizon < traits.horizon,
            mix=float(config.mix),
            heuristic=config.heuristic,
            order=bool(config.order),
        )
        _check_evaluator(name, evaluator, traits)
        return Request(name, config, evaluator)


def _prior(given: Any, agent: str, world: World) -> PatternPrior | Network | Function | None:
    if callable(given):
        return given
    if given is not None:
        return None if isinstance(given, str) and given == "none" else world.load_prior(given)
    if (rules := world.traits.rules) is None or agent not in ("auto", "puct", "gumbel", "prior"):
        return None
    network = shipped_network(rules) if agent == "auto" and rules.name in NETWORK_PAYS else None
    return world.load_prior(network) if network else shipped_prior(rules)


def _has_heuristic(traits: Traits) -> bool:
    rules = traits.kernels.layout.rules if traits.kernels else type(traits.rules)
    return traits.compiled and getattr(rules, "heuristic", None) is not None


def _check_evaluator(agent: str, config: EvaluatorConfig, traits: Traits) -> None:
    prior, network = config.prior, config.prior if isinstance(config.prior, Network) else None
    if prior is None and (agent == "prior" or config.rollout == "prior"):
        user = "the agent prior" if agent == "prior" else "rollout=prior"
        raise PriorError(f"{user} needs a prior; give one with prior=FILE")
    if config.mix and not (config.heuristic or config.has_values(traits.zero_sum)):
        raise SettingError(
            "mix needs a heuristic, a network or a value function; give one, or leave it out"
        )
    if config.rollout == "prior" and network and network.fast is None:
        raise SettingError("only a fast network can guide rollouts; try rollout=random")
    if config.heuristic and not _has_heuristic(traits):
        raise SettingError(
            "there is no heuristic here: it needs rules that have one, such as mancala, othello or "
            "connect4, searched in compiled code; define `heuristic` in your Rules, or give a "
            "value function or a network"
        )
    if prior is not None and traits.sampled_actions:
        raise PriorError("a prior needs actions that can be listed; give only a value function")
    if network and network.architecture.players != traits.players:
        raise PriorError(
            f"the network's values are not for {traits.players} players; give functions as prior "
            "and value"
        )
