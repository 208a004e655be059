"""What `auto` does in a user's world, from what a survey measured there."""

import math
from typing import Any, NamedTuple

from mcts_rl.agents.budgets import affordable_simulations, affordable_steps
from mcts_rl.drivers.config import SHARING_KEYS, TREE_KEYS
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.guide import Guide
from mcts_rl.search.factored import LEVELS
from mcts_rl.search.protocols import Traits

_FEW_STEPS = 150  # that the time for one plan allows
_MOST_VALUES = 256  # of all the parts of an action, for a policy to be learned
_FEW_EDGES = 300  # in a graph of merged states
_FEW_ACTIONS = 32  # for value iteration over beliefs
_SHORT, _MEDIUM = 50, 120  # steps in an episode

# Horizons, in steps.
_SHORTEST, _FAILING_HORIZON, _SURVIVING_HORIZON = 22, 80, 120  # of a sequence
_POLICY_HORIZON = 40  # of a learned policy's rollouts
_VALUED_HORIZON, _AFTERSTATE_HORIZON, _GUIDED_HORIZON = 30, 3, 100  # of a guide's rollouts

_MOVED_SPREADS = 16  # over the survey's `pace`, the horizon of a control task
_DISCOUNT_SPANS = 3  # over 1 - gamma, the horizon with beliefs
_URGENT_GAMMA = 0.99
_TREE_FITS = "a tree can hold most ways to play"
_NOT_WITH_MERGE = ("nodes", *SHARING_KEYS)  # keys that a graph refuses


class Choice(NamedTuple):
    settings: dict[str, Any]
    reason: str


def choose(traits: Traits, given: dict[str, Any], guidance: EvaluatorConfig) -> Choice:
    """The settings to add to those `given`, and the reason for them.

    Only a tree or a graph can use a function as prior or value, or a prior with no `reading`.
    """
    guide = guidance.prior if isinstance(guidance.prior, Guide) else None
    is_plain = guidance.prior is None or bool(guide and guide.reading)
    needs_tree = guidance.value is not None or not is_plain
    if traits.believes:
        return _for_beliefs(traits, given, needs_tree or guidance.is_guided)
    keys = given.keys() - {"merge"} if guidance.is_guided and not given.get("merge") else set(given)
    cannot_merge = guidance.policy is not None or any(map(given.get, _NOT_WITH_MERGE))
    if cannot_merge or (guide and guide.is_network and needs_tree):
        given = {"merge": False} | given
    needs_tree |= bool(keys & set(TREE_KEYS))
    found = _unguided(traits, given, needs_tree)
    is_for_tree = needs_tree or not traits.factored
    search = given.get("search", found.settings.get("search"))
    if not guidance.is_guided or is_for_tree or found.settings.get("merge") or search == "novelty":
        return found
    if search == "policy" or (traits.stochastic and "search" not in given):
        return _rollouts(traits, given, None if guidance.policy else guide)
    return found if search or found.reason == _TREE_FITS else _sequence(traits, given)


def _unguided(traits: Traits, given: dict[str, Any], needs_tree: bool) -> Choice:
    survey = traits.survey
    if "search" in given and given["search"] != "tree":
        chooser = {"sequence": _sequence, "policy": _policy}.get(given["search"])
        return Choice(chooser(traits, given).settings if chooser else {}, "it was asked for")
    if given.get("merge", _merging_pays(traits) and "search" not in given):
        merging = {"merge": True, "rollout": "none", "solver": True}
        return Choice(merging, "most steps lead to a state met before")
    if not traits.factored:
        return _tree(traits, given, "several play, or state is hidden")
    if needs_tree or "search" in given:
        return _tree(traits, given, "its prior, value or settings are for a tree")
    if traits.sampled_actions and not traits.stochastic:
        return _sequence(traits, given)
    if affordable_steps(given, traits) < _FEW_STEPS or not survey.log_size:
        is_listed = not traits.sampled_actions
        return (
            _tree(traits, given, "a plan has few steps") if is_listed else _sequence(traits, given)
        )
    simulations = affordable_simulations(given, traits, survey.longest or traits.horizon)
    is_brief = traits.stochastic and (survey.longest or math.inf) <= 4
    if not traits.sampled_actions and (is_brief or survey.log_size <= math.log(3 * simulations)):
        return _tree(traits, given, _TREE_FITS)
    if survey.counters and survey.sparse and not traits.stochastic:
        reason = "rewards are rare, and states repeat but for a step counter"
        return Choice({"search": "novelty"}, reason)
    if survey.sparse and survey.usual_reward > 0 and survey.ends and not traits.sampled_actions:
        return _tree(traits, given, "it pays for staying alive, which random rollouts measure well")
    if not traits.stochastic or survey.smooth:
        return _sequence(traits, given)
    is_long = (survey.longest or math.inf) > _SHORT and traits.horizon > _MEDIUM
    if is_long and survey.lengths_vary and survey.usual_reward > 0 and not traits.sampled_actions:
        return Choice({}, "it pays for lasting long, which whole random rollouts measure well")
    if sum(size or LEVELS for size in traits.part_sizes) > _MOST_VALUES:
        return _tree(traits, given, "there are too many actions to learn a policy over")
    return _policy(traits, given)


def _for_beliefs(traits: Traits, given: dict[str, Any], is_guided: bool) -> Choice:
    survey = traits.survey
    gamma = given.get("gamma", 1)
    settings = {"horizon": math.ceil(_DISCOUNT_SPANS / (1 - gamma))} if gamma < 1 else {}
    settings = settings if settings.get("horizon", math.inf) < traits.horizon else {}
    is_small = (survey.repeats or survey.counters) and traits.action_count <= _FEW_ACTIONS
    is_small = is_small and not (is_guided or traits.hidden_outcomes or given.keys() & TREE_KEYS)
    if given.get("search", "pbvi" if is_small else "tree") == "pbvi":
        return Choice(settings | {"search": "pbvi"}, "hidden states are few enough for a table")
    found = _tree(traits, given, "state is hidden, and there is too much of it for a table")
    return found._replace(settings=settings | found.settings)


def _merging_pays(traits: Traits) -> bool:
    """A clock in the state gives each step its own states, and noisy rewards need many samples."""
    survey = traits.survey
    is_noisy = traits.stochastic and traits.factored and bool(survey.counters) and not survey.sparse
    return survey.repeats and not (is_noisy and survey.states * traits.branching > _FEW_EDGES)


def _tree(traits: Traits, given: dict[str, Any], reason: str) -> Choice:
    settings: dict[str, Any] = {}
    if traits.players == 1 and not traits.stochastic:
        settings |= {"backup": "max", "final": "mean"}
    if traits.redraws_hidden and not traits.simultaneous:
        settings["outcomes"] = 0.25  # fewer nodes for a noisy sensor, each with more samples
    if traits.survey.noisy_rollouts and traits.players == 1:
        settings |= {"horizon": 15} | ({"widen": 0.25} if traits.sampled_actions else {})
    elif not (traits.survey.ends or traits.has_time_limit):
        settings["horizon"] = 100
    if (steps := affordable_steps(given, traits)) < _FEW_STEPS:  # trials may take a third
        settings["horizon"] = max(1, int(0.7 * steps / min(traits.branching, 8) / 1.5))
    return Choice(settings, reason)


def _length(traits: Traits) -> float:
    """The steps of an episode that is played well."""
    survey = traits.survey
    if survey.longest and (survey.masked or not survey.lengths_vary):
        return survey.longest
    return traits.horizon if traits.has_time_limit else math.inf


def _sequence(traits: Traits, given: dict[str, Any]) -> Choice:
    survey = traits.survey
    length = _length(traits)
    settings: dict[str, Any] = {"search": "sequence"}
    steps = affordable_steps(given, traits)
    is_control = (traits.sampled_actions or survey.real_valued) and not survey.masked
    simulations = affordable_simulations(given, traits, int(min(length, traits.horizon)))
    is_affordable = simulations >= (5 * length * len(traits.part_sizes) if is_control else 20)
    is_whole = length <= (_MEDIUM if is_control else traits.horizon) and is_affordable
    if (survey.sparse or length <= _SHORT or is_whole) and simulations >= 4 and survey.log_size:
        return Choice(settings, "a sequence for the whole episode can be improved bit by bit")
    horizon = _FAILING_HORIZON
    if is_control and not survey.lengths_vary:  # long enough for the slower variables to move
        most = 60 if affordable_simulations(given, traits, 60) >= 500 else 40
        horizon = int(min(max(_MOVED_SPREADS / (survey.pace or 1e-9), _SHORTEST), most))
    elif traits.sampled_actions and survey.usual_reward > 0:  # half of it is an idle tail
        horizon = _SURVIVING_HORIZON
    horizon = max(1, int(min(horizon, 2 * math.sqrt(steps) if steps >= _FEW_STEPS else steps**0.5)))
    if traits.stochastic and survey.lengths_vary and survey.usual_reward <= 0:
        settings["gamma"] = _URGENT_GAMMA  # or it may put off a reward for ever
    reason = "rewards come all along a long episode, so it improves the next steps"
    return Choice(settings | {"horizon": horizon}, reason)


def _policy(traits: Traits, given: dict[str, Any]) -> Choice:
    survey = traits.survey
    length = _length(traits)
    if length > _MEDIUM and survey.longest and survey.sparse:
        length = min(length, 3 * survey.longest)
    elif length > _MEDIUM:
        length = min(length, 5 * _POLICY_HORIZON) if survey.sparse else _POLICY_HORIZON
    elif survey.masked:
        length *= 2
    settings = {"search": "policy", "horizon": int(length)}
    return Choice(settings, "chance matters, so it learns a policy and compares actions under it")


def _rollouts(traits: Traits, given: dict[str, Any], guide: Guide | None) -> Choice:
    """Where a prior has values, they stand for what lies beyond the horizon."""
    settings = _policy(traits, given).settings
    length = _length(traits)
    if guide and guide.has_values(True) and (guide.has_afterstates or length > _SHORT):
        horizon = _AFTERSTATE_HORIZON if guide.has_afterstates else _VALUED_HORIZON
        settings |= {"horizon": horizon, "gamma": guide.gamma}
    elif length > _MEDIUM:
        settings["horizon"] = max(settings["horizon"], _GUIDED_HORIZON)
    if (steps := affordable_steps(given, traits)) < _FEW_STEPS:
        settings["horizon"] = max(1, min(settings["horizon"], int(steps / 8)))
    return Choice(settings, "chance matters, so it compares actions by rollouts of the guide")
