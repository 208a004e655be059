"""Hex's rules, refereed by OpenSpiel, and what self-play teaches."""

import json

import gymnasium as gym
import numpy as np
import pyspiel
import pytest

import mcts_rl
from mcts_rl.compile.jit import new_record
from mcts_rl.drivers.minimax import AlphaBeta
from mcts_rl.games.hex import Hex, connections
from mcts_rl.games.position import Position
from mcts_rl.priors.patterns import shipped_prior, weights_of, with_shapes_of
from mcts_rl.rng import RNG
from mcts_rl.search.protocols import LOST, WON


@pytest.mark.parametrize(("size", "games"), [(2, 20), (4, 100), (19, 10)])
def test_games_with_the_swap_rule_match_openspiel(size, games):
    generator, referee = (
        np.random.default_rng(0),
        pyspiel.load_game("hex", {"board_size": size, "swap": True}),
    )
    for number in range(games):
        position, state = Position(Hex(size, swap=True)), referee.new_initial_state()
        while not position.over:
            legal, player = position.legal_actions().tolist(), position.player
            assert (legal, player) == (state.legal_actions(), state.current_player())
            action = legal[-1] if number % 2 and size**2 in legal else generator.choice(legal)
            reward = position.play(action)
            state.apply_action(action)
        assert (state.is_terminal(), state.returns()[player]) == (True, reward)


def test_features_are_the_same_for_both_colours():
    game = with_shapes_of(shipped_prior(Hex()), Hex(7))
    image, generator = np.arange(49).reshape(7, 7).T.ravel(), np.random.default_rng(0)
    position, mirrored = Position(game), Position(game, "-" * 49 + "O")
    while not position.over:
        actions, teams = position.legal_actions(), np.zeros((2, 49, 10), np.int32)
        Hex.features(position.board, game.tables, actions, len(actions), teams[0])
        Hex.features(
            mirrored.board, game.tables, image[actions].astype(np.int32), len(actions), teams[1]
        )
        assert (teams[0] == teams[1]).all()
        position.play(action := generator.choice(actions))
        mirrored.play(image[action])


def share_of_rollouts_that_save_a_bridge(prior):
    game, rng, moves, saved = Hex(7), new_record(RNG), np.zeros(49, np.int32), 0
    weights, (start, trial) = weights_of(prior, game.rollout_groups), (Position(game) for _ in "ab")
    for move in ("d3", "a1", "c5", "d4"):
        start.play(game.actions_by_name[move])
    for _ in range(500):
        trial.memory[:] = start.memory
        _, count = Hex.heavy_rollout(trial.board, game.tables, *weights, rng, moves)
        assert sorted(moves[:count] // 2) == start.legal_actions().tolist()
        saved += game.move_name(moves[0] // 2) == "c4"
    return saved / 500


def test_self_play_discovers_the_defence_of_a_bridge():
    options = {"size": 7}
    trained = mcts_rl.train_patterns("hex", self_play=80, generations=2, seed=0, options=options)
    assert share_of_rollouts_that_save_a_bridge(trained.prior) > 0.25  # against 1 in 45 by chance
    assert share_of_rollouts_that_save_a_bridge(shipped_prior(Hex())) > 0.5


@pytest.mark.parametrize("seed", range(5))
def test_auto_opens_with_a_winning_move_on_six_by_six(seed, data):
    winners = json.loads((data / "hex-6x6-openings.json").read_text())["winner"]
    env = gym.make("mcts_rl/Hex-v0", size=6)
    plan = mcts_rl.Planner(env, seed=seed).plan(*env.reset())
    assert winners[Hex(6).move_name(plan.action)] == "black"


@pytest.mark.parametrize(("opening", "swaps"), [("c3", True), ("a1", False)])
def test_auto_swaps_only_a_strong_opening(opening, swaps):
    env = gym.make("mcts_rl/Hex-v0", size=5, swap=True, opponent=None)
    plan = mcts_rl.Planner(env, simulations=5000, seed=0).plan(
        *env.reset(options={"moves": opening})
    )
    assert (plan.action == 25) == swaps


def foresee(position):
    actions = np.zeros(position.game.action_count, np.int32)
    count = connections.candidates(position.board, actions)
    return count, actions[: max(count, 1)].tolist()


def test_virtual_connections_agree_with_exhaustive_search():
    rules, generator, kinds = Hex(4), np.random.default_rng(0), set()
    textbook = AlphaBeta(rules)

    def wins(position, action):
        after = Position(rules)
        after.memory[:] = position.memory
        return after.play(action) == 1 or textbook.search(after, 16, None, None).proven == -1

    for _ in range(150):
        position = Position(rules)
        for _ in range(6):
            position.play(generator.choice(position.legal_actions()))
        legal, (count, listed) = position.legal_actions().tolist(), foresee(position)
        kinds.add(count if count < 0 else count < len(legal))
        if count == WON:
            assert wins(position, listed[0])
        else:
            assert not any(wins(position, x) for x in legal if count == LOST or x not in listed)
    assert kinds >= {WON, LOST, True}


@pytest.mark.parametrize(("size", "middle"), [(3, 4), (5, 12)])
def test_edge_templates_connect_a_central_stone(size, middle):
    """On 5x5, it takes a template of three rows to either edge."""
    position = Position(Hex(size))
    position.play(middle)
    assert foresee(position)[0] == LOST


@pytest.mark.parametrize("opening", ["c4", "d3"])
def test_knowledge_proves_benzenes_results(opening, data):
    winner = json.loads((data / "hex-6x6-openings.json").read_text())["winner"][opening]
    env = gym.make("mcts_rl/Hex-v0", size=6, opponent=None)
    planner = mcts_rl.Planner(env, "auto:knowledge=8,settle=true", simulations=200_000, seed=0)
    plan = planner.plan(*env.reset(options={"moves": opening}))
    assert plan.proven == (1 if winner == "white" else -1)
