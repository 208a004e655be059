"""From a spec and a Planner's arguments to a complete request."""

import warnings
from typing import Any

from mcts_rl.agents.acting import with_hooks
from mcts_rl.agents.auto import Choice, choose
from mcts_rl.agents.budgets import DEFAULT_SIMULATIONS
from mcts_rl.agents.policies import imported, policy_from
from mcts_rl.agents.presets import (
    SAMPLED_WIDENING,
    convolution_preset,
    default_network,
    network_preset,
    preset,
    timed_preset,
    tuned_c,
    value_preset,
)
from mcts_rl.agents.specs import CUSTOM, Spec
from mcts_rl.drivers.config import BUDGETS, TREE_KEYS, SearchConfig
from mcts_rl.drivers.driver import Request
from mcts_rl.drivers.exact import EXACT
from mcts_rl.drivers.mccfr import MCCFR
from mcts_rl.drivers.minimax import MINIMAX
from mcts_rl.drivers.no_search import POLICY, RULES
from mcts_rl.errors import PriorError, SettingError
from mcts_rl.printing import counted
from mcts_rl.priors.config import EvaluatorConfig, Function
from mcts_rl.priors.gain import is_worth_using
from mcts_rl.priors.guide import Guide
from mcts_rl.priors.loading import Prior, read_prior
from mcts_rl.priors.networks import Network
from mcts_rl.priors.patterns import PatternPrior, shipped_prior
from mcts_rl.priors.value_network import ValueNetwork
from mcts_rl.search.protocols import Traits
from mcts_rl.worlds.policy import Policy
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
        prior, policy = (self._given.pop(key, None) for key in ("prior", "policy"))
        SearchConfig(**self._given)
        statistics = self._given.pop("vecnormalize", None)
        if policy is None and (statistics is not None or spec.name == POLICY):
            raise SettingError("there is no policy; give one, as in policy=module:function")
        if policy is not None and spec.name in (MINIMAX, "hybrid", EXACT, MCCFR, "random", *RULES):
            raise SettingError(f"the agent {spec.name} takes no policy; try auto")
        if (features := self._given.pop("features", None)) is not None:
            if prior is None:
                raise SettingError("features is for a prior that was trained with them; give prior")
            prior = prior if isinstance(prior, Prior) else read_prior(prior)
            prior = with_hooks(prior, imported(features, "features"))
        is_function = callable(prior) and not isinstance(prior, Prior)
        if is_function or value is not None or policy is not None:
            world = world.in_python()
        prior = prior if is_function else self._loaded(prior, world)
        if policy is not None:
            policy = Policy(policy_from(policy, statistics), world.action_set)
        self._guidance = guidance = EvaluatorConfig(prior, value, policy=policy)
        self.world = world if world.can_compile(guidance) else world.in_python()
        self.surveys = self.spec.name == "auto" or self._given.get("search", "tree") != "tree"
        if not self.world.traits.provisional:
            traits = self.world.survey() if self.surveys else self.world.traits
            settings = self.choice(traits).settings | self._given
            search = settings.get("search", "tree")
            proposes = search == "tree" and traits.sampled_actions and guidance.is_guided
            if settings.get("merge") or search in ("novelty", "pbvi") or proposes:
                self.world = self.world.for_merging()
        if not self.world.traits.compiled:
            self.world.simulator.keeps_observations = guidance != EvaluatorConfig()

    def _loaded(self, given: Any, world: World) -> Any:
        """The prior that was given, or the one that ships."""
        name, rules = self.spec.name, world.traits.rules
        if given is None and rules and name in ("auto", "puct", "gumbel", "prior"):
            network = default_network(world.traits, self._given) if name == "auto" else None
            return world.load_prior(network) if network else shipped_prior(rules)
        if (
            given is None
            and name in ("auto", "puct", "gumbel", "prior")
            and world.has_shipped_prior
        ):
            given = "default"
        if given is None or (isinstance(given, str) and given == "none"):
            return None
        prior = world.load_prior(given)
        is_left_to_us = name == "auto" and not self._given.keys() & {*TREE_KEYS, "search"}
        if is_left_to_us and isinstance(prior, Guide) and not is_worth_using(prior.prior.training):
            warnings.warn(
                f"training showed no gain from {prior.source}, so auto does not use it; train for "
                "longer, or use it anyway with the agent puct or prior",
                stacklevel=1,
            )
            return None
        return prior

    def choice(self, traits: Traits) -> Choice:
        """What `auto` adds to its preset in a user's world."""
        is_tuned = bool(traits.preset) and traits.compiled and self.spec.name == "auto"
        if not self.surveys or not traits.is_users or is_tuned:
            tuned = traits.preset if is_tuned else {}
            return Choice(tuned, "these settings measured best in this kind of world")
        given = {"merge": False} | self._given if self._given.get("heuristic") else self._given
        return choose(traits, given, self._guidance)

    def _check_without_tree(self, traits: Traits, search: str) -> None:
        others = sorted(self._given.keys() & TREE_KEYS)
        has_function = callable(self._guidance.prior) or self._value is not None
        others += ["a function as prior or value"] * has_function
        others += [f"the agent {self.spec.name}"] * (self.spec.name not in ("auto", "uct", CUSTOM))
        if others:
            raise SettingError(f"{others[0]} is for a tree; leave out either it or search={search}")
        if search == "pbvi":
            if not traits.believes or traits.players > 1 or traits.sampled_actions:
                raise SettingError(
                    "search=pbvi is for one player with listed actions and belief=true"
                )
        elif not traits.factored:
            raise SettingError(
                f"search={search} is for one player in a Gymnasium environment with no hidden "
                "state; leave it out"
            )

    def complete(self, traits: Traits) -> Request:
        """Fill in what the user left open."""
        name, given, prior = self.spec.name, self._given, self._guidance.prior
        has_policy = self._guidance.policy is not None
        guide = prior if isinstance(prior, Guide) else None
        settings = preset(name, traits, prior is not None or has_policy)
        chosen = self.choice(traits).settings
        is_tree = (chosen | given).get("search", "tree") == "tree"
        settings = settings | chosen if is_tree and not chosen.get("merge") else chosen
        if not is_tree:
            self._check_without_tree(traits, (chosen | given)["search"])
        if isinstance(prior, Network):
            shape = prior.architecture
            settings = network_preset(name, shape.is_for_board, traits) | {"gamma": shape.gamma}
            if prior.convolution:
                settings |= convolution_preset(name, prior.prior, given)
        if isinstance(prior, ValueNetwork):
            settings = value_preset(name, traits.rules.name, given)
        has_value = self._guidance.has_values(traits.zero_sum)
        if guide and self._value is None:
            has_value &= guide.prefers_values and is_tree and not (settings | given).get("merge")
            if has_value:
                settings = network_preset(name, False, traits) | {"gamma": guide.gamma}
        # Where rollouts are drawn from the prior. A function may be slow.
        is_quick = isinstance(prior, PatternPrior) or (guide and not guide.is_network)
        mixed_with = "prior" if isinstance(prior, Network) and prior.convolution else "random"
        if has_value or (name == MINIMAX and not _has_heuristic(traits)):
            settings["heuristic"] = False
        if has_value or given.get("merge") or (settings | given).get("heuristic"):
            settings["rollout"] = mixed_with if (settings | given).get("mix") else "none"
        elif has_policy and is_tree:
            settings["rollout"] = "prior"
        elif settings.get("rollout") == "prior" and not is_quick:
            settings["rollout"] = "random"
        if traits.sampled_actions and is_tree:
            settings.setdefault("widen", SAMPLED_WIDENING)
        game = traits.rules.name if traits.rules else None
        if prior is None and self._value is None:
            settings |= timed_preset(name, game, settings | given)
        settings = {"rollout": "random"} | settings | given
        if settings["rollout"] != "none" and "expand_after" not in given and not traits.only_costs:
            settings["expand_after"] = settings.get("expand_after") or 1
        if not settings.keys() & BUDGETS:
            settings["simulations"] = DEFAULT_SIMULATIONS
        if name not in RULES:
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
            lookahead=config.lookahead,
            policy=self._guidance.policy,
        )
        if has_policy and config.merge:
            raise SettingError("merge=true takes no policy; leave out one of them")
        _check_evaluator(name, evaluator, traits)
        return Request(name, config, evaluator)


def _has_heuristic(traits: Traits) -> bool:
    rules = traits.kernels.layout.rules if traits.kernels else type(traits.rules)
    return traits.compiled and getattr(rules, "heuristic", None) is not None


def _check_evaluator(agent: str, config: EvaluatorConfig, traits: Traits) -> None:
    prior, network = config.prior, config.prior if isinstance(config.prior, Network) else None
    if prior is None and (agent == "prior" or (config.rollout == "prior" and not config.policy)):
        user = "the agent prior" if agent == "prior" else "rollout=prior"
        raise PriorError(f"{user} needs a prior; give one with prior=FILE")
    if config.value_network and not config.is_compiled:
        raise PriorError("a value network takes no function as value or policy; leave out one")
    if config.mix and not (config.heuristic or config.has_values(traits.zero_sum)):
        raise SettingError(
            "mix needs a heuristic, a network or a value function; give one, or leave it out"
        )
    if config.rollout == "prior" and network and network.needs_torch and not config.policy:
        raise SettingError("a network in torch cannot guide rollouts; try rollout=random")
    if network and network.convolution and not config.is_compiled:
        raise PriorError(
            "a convolutional network takes no function as value or policy; leave out one"
        )
    if config.heuristic and not _has_heuristic(traits):
        raise SettingError(
            "there is no heuristic here: it needs rules that have one, such as mancala, othello or "
            "connect4, searched in compiled code; define `heuristic` in your Rules, or give a "
            "value function or a network"
        )
    if callable(prior) and traits.sampled_actions:
        raise PriorError(
            "a function as prior needs actions that can be listed; give a policy or a value"
        )
    if isinstance(prior, Guide) and prior.players != traits.players:
        may_be_more = traits.provisional and traits.players < prior.players
        if prior.has_values(True) and not may_be_more:
            raise PriorError(
                f"{prior.source} is for {counted(prior.players, 'player')}, not {traits.players}; "
                "train one with the same options"
            )
