"""Simultaneous moves, equilibria, and hidden cards in OpenSpiel and PettingZoo."""

import itertools
import random

import numpy as np
import pettingzoo
import pyspiel
import pytest
from gymnasium import spaces
from open_spiel.python import policy
from open_spiel.python.algorithms import exploitability
from pettingzoo.utils.conversions import parallel_to_aec, parallel_to_aec_wrapper
from scipy import stats

import mcts_rl
from mcts_rl import Planner

pytestmark = pytest.mark.filterwarnings("error:no state", "error:search")
PAYOFFS = np.array([[3, -1, 4], [-2, 1, 2]])
MIXTURES = [3 / 7, 4 / 7], [2 / 7, 5 / 7, 0]


class Matrix(pettingzoo.ParallelEnv):
    metadata, possible_agents, render_mode = {"name": "matrix"}, ["row", "column"], None

    def action_space(self, agent):
        return spaces.Discrete(2 if agent == "row" else 3)

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        paid, shown, self.agents = PAYOFFS[actions["row"], actions["column"]], self.reset(), []
        ended, cut = (dict.fromkeys(self.possible_agents, x) for x in (True, False))
        return shown[0], {"row": paid, "column": -paid}, ended, cut, shown[1]


@pytest.mark.parametrize("player", [0, 1])
def test_a_matrix_game_gets_its_equilibrium_in_every_form(player):
    game = pyspiel.create_matrix_game(PAYOFFS.tolist(), (-PAYOFFS).tolist())
    plans = [Planner(game.new_initial_state(), seed=0).plan(player=player)]
    plans.append(Planner(env := Matrix(), seed=0).plan(*env.reset(), player=env.agents[player]))
    for secret in (0, 1):
        state, aec = (
            pyspiel.convert_to_turn_based(game).new_initial_state(),
            parallel_to_aec(Matrix()),
        )
        aec.reset()
        for step in [state.apply_action, aec.step] * player:
            step(secret)
        plans += [Planner(each, simulations=200, seed=0).plan() for each in (state, aec)]
    for plan in plans:
        assert plan.policy == pytest.approx(MIXTURES[player], abs=0.01)
        assert plan.value == pytest.approx((1 - 2 * player) / 7, abs=0.01)
    assert [plan.visits.tolist() for plan in plans[2:4]] == [x.visits.tolist() for x in plans[4:]]
    plan = Planner(env, "mccfr", simulations=3000, seed=0).plan(*env.reset(), player=player)
    assert plan.policy == pytest.approx(MIXTURES[player], abs=0.07)


def test_the_action_is_drawn_from_the_mixture():
    planner = Planner(pyspiel.load_game("matrix_brps").new_initial_state(), simulations=100, seed=0)
    counts = np.bincount([planner.plan().action for _ in range(100)], minlength=3)
    assert counts == pytest.approx(np.array([1, 10, 5]) / 0.16, abs=13)


def test_sampled_regrets_mix_where_a_table_would_be_too_large():
    game = pyspiel.create_matrix_game((eye := np.eye(17)).tolist(), (-eye).tolist())
    odds = Planner(game.new_initial_state(), simulations=5000, seed=0).plan().policy
    assert odds.max() < 0.15  # UCT would play one action, and the equilibrium is even


@pytest.mark.parametrize(
    "name", ["openspiel/goofspiel", "openspiel/matching_pennies_3p", "pettingzoo/rps_v2"]
)
def test_simultaneous_games_are_evaluated(name):
    options = {"openspiel/goofspiel": {"num_cards": 4}, "pettingzoo/rps_v2": {"max_cycles": 2}}
    found = mcts_rl.evaluate(
        name, baseline="random", games=6, simulations=20, options=options.get(name), seed=0
    )
    assert (found.games, found.agent.simulations_per_move) == (6, 20)


def test_a_round_that_cannot_be_taken_back_is_refused():
    class Eager(parallel_to_aec_wrapper):
        def step(self, action):
            self.unwrapped.trace = (*getattr(self.unwrapped, "trace", ()), action)
            super().step(action)

    (env := Eager(Matrix())).reset()
    env.step(0)
    with pytest.raises(mcts_rl.Error, match="its parallel_env"):
        Planner(env).plan()
    with pytest.raises(mcts_rl.Error, match="unknown player"):
        Planner(env := Matrix()).plan(*env.reset(), player="colum")
    env.metadata = {"name": "hanabi_v5"}
    with pytest.raises(mcts_rl.Error, match=r"try openspiel/hanabi$"):
        Planner(env)


def test_kuhn_poker_is_played_near_its_equilibrium():
    game = pyspiel.load_game("kuhn_poker")
    table, played = policy.TabularPolicy(game), game.new_initial_state()
    planner = Planner(played, "mccfr", simulations=3000, seed=0)
    for row, state in zip(table.action_probability_array, table.states, strict=True):
        while played.history():
            played.undo_action(played.full_history()[-1].player, played.history()[-1])
        for action in state.history():
            played.apply_action(action)
        row[:] = planner.plan().policy
    assert exploitability.exploitability(game, table) < 0.04  # at random it is 0.46


def after(name, actions):
    state = pyspiel.load_game(name).new_initial_state()
    for action in actions:
        state.apply_action(action)
    return state


def random_history(name, moves):
    state, chooser = after(name, ()), random.Random(0)
    while moves or state.is_chance_node():
        moves -= not state.is_chance_node()
        state.apply_action(chooser.choice(state.legal_actions()))
    return state


def exchanged(state):
    """The same game for the mover, but for two cards that they have not seen."""
    history, player, game = state.history(), state.current_player(), state.get_game()
    kind = (
        "information_state" if game.get_type().provides_information_state_string else "observation"
    )
    deal = [place for place, x in enumerate(state.full_history()) if x.player < 0]
    for first, second in itertools.combinations(deal, 2):
        other, script = game.new_initial_state(), list(history)
        script[first], script[second] = script[second], script[first]
        for action in itertools.takewhile(
            lambda x, other=other: x in other.legal_actions(), script
        ):
            other.apply_action(action)
        views = {getattr(x, f"{kind}_string")(player) for x in (state, other)}
        if other.history() == script and len(views) == 1 and str(other) != str(state):
            return other
    raise AssertionError("no two cards can be exchanged")


@pytest.mark.parametrize(
    ("name", "moves"), [("hearts", 20), ("oh_hell", 4), ("spades", 5), ("skat", 6), ("hanabi", 0)]
)
def test_exchanging_two_unseen_cards_changes_no_plan(name, moves):
    state = random_history(name, moves)
    first, second = (Planner(x, simulations=20, seed=0).plan() for x in (state, exchanged(state)))
    assert first.simulations == 20
    np.testing.assert_array_equal(first.values, second.values)


def test_deals_that_openspiel_cannot_redraw_have_the_right_odds():
    """Player 0 bids two ones. With a one in hand, a call wins unless theirs is a one or a six."""
    for theirs in (0, 3):
        plan = Planner(
            after("liars_dice", [theirs, 0, 6]), "uct:c=30,horizon=1", simulations=3000, seed=0
        ).plan()
        assert plan.values[-1] == pytest.approx(4 / 6 - 2 / 6, abs=0.12)


@pytest.mark.parametrize(("name", "moves"), [("hearts", 7), ("hearts", 55), ("euchre", 12)])
def test_no_deal_breaks_the_rules(name, moves):
    (planner := Planner(state := random_history(name, moves), simulations=5, seed=0)).plan()
    for deal in (planner._world.simulator.deals() for _ in range(30)):
        assert deal.information_state_string() == state.information_state_string()
        replayed = after(name, ())
        for action in deal.history():
            assert action in replayed.legal_actions()
            replayed.apply_action(action)


def test_without_a_deal_it_warns_and_plays_at_random():
    state = random_history("spades", 40)
    with pytest.warns(UserWarning, match="this action is random"):
        assert Planner(state, seconds=1e-4).plan().action in state.legal_actions()


@pytest.mark.parametrize("name", ["texas_holdem_v4", "leduc_holdem_v4", "texas_holdem_no_limit_v6"])
def test_pettingzoos_poker_is_searched_without_seeing_the_cards(name):
    values = []
    for swaps in (False, True):
        (env := pettingzoo.make("aec", f"classic/{name}")).reset(seed=0)
        game = env.unwrapped.env.game
        other, deck = game.players[1 - game.game_pointer], game.dealer.deck
        if swaps and isinstance(other.hand, list):
            other.hand[0], deck[-1] = deck[-1], other.hand[0]
        elif swaps:
            other.hand, deck[-1] = deck[-1], other.hand
        values.append(Planner(env, simulations=20, seed=0).plan().values.tolist())
    assert values[0] == values[1]


def test_each_deal_is_played_from_every_seat_and_counts_once_in_the_interval():
    found = mcts_rl.evaluate(
        "openspiel/kuhn_poker",
        options={"players": 3},
        baseline="random",
        games=30,
        simulations=30,
        seed=0,
    )
    assert np.ptp(np.reshape(found.seeds, (10, 3)), axis=1).max() == 0
    gains = np.subtract(found.agent.returns, found.baseline.returns).reshape(10, 3).mean(axis=1)
    assert found.interval == pytest.approx(stats.ttest_1samp(gains, 0).confidence_interval())
    assert found.difference == pytest.approx(gains.mean())
