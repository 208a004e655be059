import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcts_rl
from mcts_rl.agents.auto import choose
from mcts_rl.agents.policies import imported
from mcts_rl.agents.specs import budget_for, describe, parse
from mcts_rl.drivers.driver import Request, check_parallel
from mcts_rl.drivers.independent import IndependentSearch
from mcts_rl.drivers.validation import check_tree_settings
from mcts_rl.errors import speaking_of_flags
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.search.protocols import Survey, Traits


def test_values_may_be_quoted():
    spec = parse('puct:prior="C:\\my, own=1.safetensors",solver=on,c=1.5')
    assert spec == ("puct", {"prior": "C:\\my, own=1.safetensors", "solver": True, "c": 1.5})
    assert parse("puct:prior=12").settings == {"prior": "12"}


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("ucb", "unknown agent 'ucb'"),
        ("uct:simulation=5", "did you mean simulations"),
        ("uct:c", "key=value"),
        ("uct:c=1,c=2", "twice"),
        ("uct:c=fast", "c must be a number"),
        ("uct:c=nan", "c must be a number"),
        ("uct:simulations=1.5", "whole number"),
        ("uct:gamma=2", "gamma"),
        ("uct:rollout=heavy", "random, prior, none"),
        ("uct:solver=maybe", "true or false"),
        ("random:c=1", "does not search"),
        ('uct:prior="open', "double quotes"),
    ],
)
def test_a_bad_spec_names_its_fault(spec, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        parse(spec)


def test_a_budget_in_the_spec_overrides_the_commands():
    assert budget_for("uct:simulations=5", None, 0.1) == {}
    assert budget_for("uct:c=1", None, 0.1) == {"simulations": None, "seconds": 0.1}


@given(st.lists(st.sampled_from([*'=,:" ', "c", "prior", "solver", "1", "inf", "1e999", "é"])))
def test_any_text_is_a_spec_or_a_clear_error(pieces):
    with contextlib.suppress(mcts_rl.Error):
        config = mcts_rl.SearchConfig(**parse("uct:" + "".join(pieces)).settings)
        assert mcts_rl.SearchConfig(**parse(describe(config)).settings) == config


def some_traits(**fields):
    return Traits(method="copy", action_count=4, branching=4, horizon=100, **fields)


def some_request(cluster=None, **settings):
    return Request("uct", mcts_rl.SearchConfig(**settings), EvaluatorConfig(), cluster)


@pytest.mark.parametrize(
    "given", [{"nodes": 500}, {"transpositions": True}, {"ngrams": 0.5}, {"rave": 9, "grave": 20}]
)
def test_auto_does_not_merge_when_a_graph_would_refuse_a_key(given):
    traits = some_traits(factored=True, mergeable=True, survey=Survey(repeats=True))
    assert choose(traits, {}, EvaluatorConfig()).settings["merge"]
    assert not choose(traits, given, EvaluatorConfig()).settings.keys() & {"merge", "search"}


def test_a_search_that_cannot_use_a_cluster_says_to_leave_out_the_cluster():
    request = some_request(cluster=object(), workers=2, selection="gumbel")
    with speaking_of_flags(["cluster"]):
        with pytest.raises(mcts_rl.Error, match="leave out --cluster"):
            check_parallel(request)
        with pytest.raises(mcts_rl.Error, match="--cluster is not for"):
            IndependentSearch.supports(some_traits(), request)


def test_a_command_says_that_a_budget_in_the_spec_overrides_its_flag():
    request = some_request(selection="gumbel", seconds=1)
    with speaking_of_flags(["simulations"]), pytest.raises(mcts_rl.Error, match="key of the agent"):
        check_tree_settings(some_traits(), request)


@pytest.mark.parametrize(
    ("key", "remedy"), [("features", "load_prior"), ("vecnormalize", r"VecNormalize\.save")]
)
def test_a_config_points_to_no_argument_that_a_planner_lacks(key, remedy):
    with pytest.raises(mcts_rl.Error, match=remedy):
        mcts_rl.SearchConfig(**{key: print})


def test_empty_features_ask_for_a_function():
    with pytest.raises(mcts_rl.Error, match="features= needs module:function"):
        parse("puct:features=")


def test_a_mistyped_function_suggests_the_nearest():
    with pytest.raises(mcts_rl.Error, match="did you mean median"):
        imported("statistics:medain", "the policy")
