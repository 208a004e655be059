import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcts_rl
from mcts_rl.agents.specs import budget_for, describe, parse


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
