"""PettingZoo's and OpenSpiel's games."""

import numpy as np
import pettingzoo
import pyspiel
import pytest
from gymnasium import spaces

import mcts_rl


def state_after(name, *actions):
    state = pyspiel.load_game(name).new_initial_state()
    for action in actions:
        state.apply_action(action)
    return state


class ExtraTurn(pettingzoo.AECEnv):
    """Action 0 earns a second turn, in which action 0 wins. Action 1 draws, or later loses."""

    metadata = {"name": "extra_turn"}
    possible_agents = ("north", "south")
    stakes = (1, -1)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return self.turn

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.turn = list(self.possible_agents), "north", 0
        self.infos = {agent: {} for agent in self.agents}
        self.rewards = dict.fromkeys(self.agents, 0)
        self.terminations, self.truncations = dict(self.rewards), dict(self.rewards)

    def step(self, action):
        self.turn += 1
        gain = 0 if self.turn == 1 else 1 - 2 * action
        self.rewards = {
            agent: gain * stake for agent, stake in zip(self.agents, self.stakes, strict=True)
        }
        self.terminations = dict.fromkeys(self.agents, self.turn == 2 or action == 1)


def test_an_extra_turn_keeps_the_sign():
    (env := ExtraTurn()).reset()
    plan = mcts_rl.Planner(env).plan()
    assert (plan.action, plan.value, plan.proven) == (0, 1, 1)
    env.stakes = (1, 1)
    plan = mcts_rl.Planner(env, seed=0).plan()
    assert (plan.action, plan.value, plan.proven) == (0, pytest.approx(1, abs=0.1), None)


def test_pettingzoo_connect_four_is_searched_from_where_it_stands():
    env = pettingzoo.make("aec", "classic/connect_four_v3")
    env.reset(seed=0)
    planner = mcts_rl.Planner(env, simulations=300, seed=0)
    for action in (0, 1, 0, 1, 0):
        env.step(action)
    board = list(env.unwrapped.board)
    assert planner.plan(*env.last()[::4]).action == 0
    assert env.unwrapped.board == board
    env.step(6)
    assert (planner.plan().action, planner.plan().value) == (0, 1)
    env.step(0)
    with pytest.raises(mcts_rl.Error, match="over"):
        planner.plan()


def test_an_openspiel_state_is_solved_and_its_tree_kept():
    state = state_after("tic_tac_toe", 0, 1)
    planner = mcts_rl.Planner(state, simulations=4000, seed=0)
    plan = planner.plan()
    assert (plan.proven, state.history()) == (1, [0, 1])
    state.apply_action(plan.action)
    assert planner.plan().visits.sum() > 4000


def test_chance_has_openspiels_own_odds():
    """With two points to win, one roll wins unless it is a 1, and then the other player rolls."""
    state = state_after("pig(winscore=2)")
    plan = mcts_rl.Planner(state, simulations=10_000, seed=0).plan()
    assert (plan.action, plan.proven) == (0, None)
    assert plan.value == pytest.approx(5 / 7, abs=0.05)
    state.apply_action(0)
    with pytest.raises(mcts_rl.Error, match="chance's turn"):
        mcts_rl.Planner(state).plan()


def test_the_opponents_card_changes_nothing():
    plans = [
        mcts_rl.Planner(state_after("leduc_poker", 2, card, 2), seed=0).plan() for card in (0, 5)
    ]
    assert (
        plans[0].values.tolist() != plans[1].values.tolist()
    )  # this is the second player's own card
    plans = [
        mcts_rl.Planner(state_after("leduc_poker", card, 2, 2), seed=0).plan() for card in (0, 5)
    ]
    assert plans[0].values.tolist() == plans[1].values.tolist()


def test_a_player_has_one_node_for_all_that_they_cannot_tell_apart():
    planner = mcts_rl.Planner(state_after("kuhn_poker", 1, 0), "uct:c=3", simulations=3000, seed=0)
    planner.plan()
    # Ours: the start, and after a check is bet into. Theirs: two cards, after a check or a bet.
    assert planner._driver.tree.used["nodes"] == 6


def test_a_prior_function_sees_the_observation_tensor():
    plan = mcts_rl.Planner(
        state_after("tic_tac_toe", 4), "prior", prior=lambda seen: seen[:9] * np.arange(9)
    ).plan()
    assert plan.action == 8


@pytest.mark.parametrize(
    "name", ["openspiel/pig", "openspiel/breakthrough", "pettingzoo/tictactoe_v3"]
)
def test_search_beats_random_play(name):
    options = {"pig": {"winscore": 20}, "breakthrough": {"rows": 5, "columns": 4}}.get(name[10:])
    result = mcts_rl.evaluate(
        name, baseline="random", games=30, simulations=100, seed=0, options=options
    )
    assert result.score > 0.65


@pytest.mark.parametrize("name", ["amazons", "backgammon", "leduc_poker", "catch"])
def test_commands_take_openspiel_games(name, command):
    budget = ("--agent", "uct:horizon=6", "--simulations", 3, "--seed", 0, "--json")
    assert len(command("plan", f"openspiel/{name}", "--episodes", 2, *budget).json["returns"]) == 2
    assert command("plan", f"openspiel/{name}", "--moves", "", *budget).json["simulations"] == 3
    result = command("evaluate", f"openspiel/{name}", "--baseline", "random", "--games", 2, *budget)
    assert (result.json["score"] is None) == (name == "catch")


@pytest.mark.parametrize(
    ("name", "options"), [("pig", {"winscore": 10}), ("kuhn_poker", {})], ids=["open", "hidden"]
)
def test_three_players_of_openspiel_take_each_seat(name, options):
    result = mcts_rl.evaluate(
        f"openspiel/{name}",
        options=options | {"players": 3},
        baseline="random",
        games=90,
        simulations=60,
        seed=0,
    )
    assert 0 < result.interval[0] < result.difference


def test_a_whole_number_serves_for_a_real_option():
    assert mcts_rl.check("openspiel/go", options={"board_size": 5, "komi": 7}).players == 2


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("openspiel/tarok", "tarok: it draws its own random numbers"),
        ("openspiel/mfg_garnet", "mean-field"),
        ("openspiel/crossword", "not numbered"),
        ("openspiel/amazon", "did you mean amazons"),
        ("pettingzoo/nothing_v1", "cannot make"),
    ],
)
def test_what_is_unsupported_is_refused_by_name(name, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        mcts_rl.check(name)
