import gymnasium as gym
import numpy as np
import pyspiel
import pytest
from test_games import random_positions, teams_of

import mcts_rl
from mcts_rl.games.mancala import Mancala
from mcts_rl.games.position import Position


def test_random_games_match_openspiel_move_by_move():
    """Its places run from the second player's store, 0, round the board."""
    env, referee = gym.make("mcts_rl/Mancala-v0", opponent=None), pyspiel.load_game("mancala")
    generator = np.random.default_rng(1)
    for _ in range(300):
        (observation, info), state = env.reset(), referee.new_initial_state()
        while not state.is_terminal():
            player, legal = info["to_play"], np.flatnonzero(info["action_mask"])
            assert player == state.current_player()
            assert (legal + 1 + 7 * player).tolist() == sorted(state.legal_actions())
            stones = np.roll(observation[:: 1 - 2 * player].ravel(), 1)
            assert stones.tolist() == state.observation_tensor(0)[:14]
            observation, reward, ended, _, info = env.step(action := generator.choice(legal))
            state.apply_action(action + 1 + 7 * player)
            assert (ended, reward) == (state.is_terminal(), state.returns()[player])


@pytest.mark.parametrize(("pits", "stones"), [(2, 1), (2, 12), (3, 7), (8, 1), (8, 12)])
def test_other_sizes_follow_the_rules_stone_by_stone(pits, stones):
    game = Mancala(pits, stones)
    sizes = [group.size for group in game.feature_groups]
    for position in random_positions(game, 10):
        assert (np.array(list(teams_of(position).values())) < sizes).all()
        for pit in position.legal_actions().tolist():
            ring, place = game.cells(position.board).ravel(), pit
            ring[pit], hand = 0, ring[pit]
            for _ in range(hand):
                ring[place := (place + 1) % (2 * pits + 1)] += 1
            if place < pits and ring[place] == 1 and ring[2 * pits - place]:
                ring[pits] += 1 + ring[2 * pits - place]
                ring[place] = ring[2 * pits - place] = 0
            after = Position(game)
            after.memory[:] = position.memory
            after.play(pit)
            assert after.observe(position.player).ravel().tolist() == ring.tolist()
            assert (after.player == position.player) == (place == pits)


def test_search_takes_an_extra_turn_as_its_own(command):
    board = "0 0 0 0 2 1 20  0 0 0 0 3 1 21 X"
    found = command("plan", "mancala", "--board", board, "--json").json
    state = Position(Mancala(), board)
    exact = mcts_rl.Planner(
        env := gym.make("mcts_rl/Mancala-v0", opponent=None), "minimax:depth=40"
    )
    env.reset(options={"board": board})
    assert found["proven"] == exact.plan().proven is not None
    assert found["action"] in state.legal_actions()


@pytest.mark.parametrize("board", ["4 4 X", "4 " * 14 + "X", "4 4 4 4 4 4 0 " * 2, ""])
def test_a_wrong_board_is_explained(board):
    with pytest.raises(mcts_rl.Error, match="48 stones in all"):
        Position(Mancala(), board)


def test_networks_and_records_work(tmp_path):
    played = mcts_rl.self_play("mancala", games=4, agent="uct", simulations=9, save=tmp_path / "g")
    assert mcts_rl.read_records("mancala", tmp_path / "g") == played
    assert mcts_rl.train_patterns("mancala", records=played).games == 4
