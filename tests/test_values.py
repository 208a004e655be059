"""Value networks, alpha-beta at the leaves, and exact endings."""

import dataclasses
import itertools
import math
import types

import gymnasium as gym
import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.minimax import alpha_beta_search
from worlds import game

import mcts_rl
from mcts_rl.compile.pinning import address_of_pinned, pin
from mcts_rl.drivers.minimax import AlphaBeta
from mcts_rl.envs.lookup import game_of
from mcts_rl.games.position import Position
from mcts_rl.priors import lookahead, value_kernels
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.loading import shipped_network
from mcts_rl.priors.value_network import STAGES, Layout
from mcts_rl.train import values


def random_position(rules, seed, before_end):
    generator, whole, position = np.random.default_rng(seed), Position(rules), Position(rules)
    while not whole.over:
        whole.play(generator.choice(whole.legal_actions()))
    for action in whole.moves[:-before_end]:
        position.play(action)
    return position


def lead_by_numpy(network, rules, position):
    layout, reading = Layout(rules, network.tuples), rules._cell_tuples
    bits = position.read_bits(rules.observed_bits).ravel()
    cells, progress = reading.codes @ bits, reading.progress @ bits
    contents = [progress, *(cells[x] @ reading.radix ** np.arange(len(x)) for x in layout._tuples)]
    first = network.rows[layout.row_of[np.add(layout._starts, contents)]].sum(axis=0) / 64
    dense = network.dense[progress * STAGES // (reading.most_progress + 1)]
    ends = value_kernels.BIAS, value_kernels.OUTPUT, value_kernels.DIRECT
    weights, bias, last, direct = np.split(dense, ends)
    return np.maximum(first.clip(0) @ weights.reshape(32, 16) + bias, 0) @ last + first @ direct


def lead(search, position):
    return value_kernels.judge_value(search.network, position.memory, position.player)


@pytest.mark.parametrize("name", ["othello", "connect4", "mancala"])
def test_compiled_values_are_those_of_numpy(name):
    network = shipped_network(rules := game_of(name, None), "value")
    search = lookahead.new_lookahead(rules, network, 4)
    for seed in range(4):
        position = random_position(rules, seed, 3 + 5 * seed)
        expected = lead_by_numpy(network, rules, position)
        assert lead(search, position) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "options"), [("hex", {}), ("go", {"size": 5}), ("othello", {}), ("mancala", {})]
)
def test_updated_values_are_exactly_those_read_afresh(name, options):
    """Boards follow each other as in a game, and then at random."""
    rules, generator = game_of(name, options), np.random.default_rng(0)
    layout = Layout(rules, rules._cell_tuples.cells)
    rows = generator.integers(-127, 128, (layout.row_count, 32), np.int8)
    dense = generator.normal(size=(STAGES, value_kernels.STAGE)).astype(np.float32)
    tables = pin(layout.tables(rows, dense))
    position, boards = Position(rules), []
    while not position.over:
        boards.append((position.memory.copy(), position.player))
        position.play(generator.choice(position.legal_actions()))
    boards += [boards[index] for index in generator.permutation(len(boards))]
    updated, afresh = (
        [judge(address_of_pinned(tables), *board) for board in boards]
        for judge in (value_kernels.update_value, value_kernels.judge_value)
    )
    assert updated == afresh
    assert len(set(updated)) > len(boards) / 4


def test_training_gives_one_network_whether_values_are_updated_or_not(monkeypatch):
    def trained(few_bytes):
        monkeypatch.setattr(value_kernels, "_FEW_BYTES", few_bytes)
        return mcts_rl.train_values("hex", options={"size": 4}, self_play=500, seed=0).prior

    assert np.array_equal(trained(0).rows, trained(1000).rows)


def test_symmetric_positions_have_one_value():
    rules = game_of("othello", None)
    search = lookahead.new_lookahead(rules, shipped_network(rules, "value"), 4)
    marks = np.array(["-", "X", "O"])[rules.cells(random_position(rules, 0, 25).board).ravel()]
    boards = [f"{''.join(marks[order])} X" for order, _ in rules.symmetries]
    assert len(set(boards)) == 8
    assert len({lead(search, Position(rules, board)) for board in boards}) == 1


@pytest.mark.parametrize(
    ("name", "options"), [("othello", {"size": 6}), ("connect4", {}), ("mancala", {"stones": 2})]
)
def test_solving_agrees_with_the_textbook_search(name, options):
    """One table serves all positions, and shallow searches write to it too."""
    rules = game_of(name, options)
    search, textbook, results = lookahead.new_lookahead(rules, None, 8), AlphaBeta(rules), set()
    for seed in range(60):
        position = random_position(rules, seed, 2 + seed % 9)
        if (expected := textbook.search(position, None, 200_000, None).proven) is None:
            continue
        lookahead.value_by_search(address_of_pinned(search), position.memory, 4, np.zeros(1, int))
        search.game.memory[:] = position.memory
        lookahead.start(search, lookahead.TO_THE_END, -1.0, 1.0)
        while not lookahead.advance(search, 50):
            pass
        assert np.sign(search.frames[0]["best"]) == expected
        mover, reward = position.player, position.play(int(search.frames[0]["action"]))
        if not position.over:
            reward = textbook.search(position, None, 10**7, None).proven
            reward *= 1 if position.player == mover else -1
        assert reward == expected
        results.add(expected)
    assert results >= {-1, 1}


@pytest.mark.parametrize("moves", ["a1 c3", "b2 a1", "b2 a2", "a1 b1", "b2 a2 a1"])
def test_an_ending_has_openspiels_value(moves):
    env, theirs = game("TicTacToe", moves), pyspiel.load_game("tic_tac_toe")
    state = theirs.new_initial_state()
    for action in env.unwrapped.position.moves:
        state.apply_action(action)
    value, player = alpha_beta_search(theirs, state)[0], state.current_player()
    plan = mcts_rl.Planner(env, "uct:endgame=0.9", simulations=4000, seed=0).plan()
    assert plan.proven == plan.value == value
    assert plan.simulations == 4000
    assert plan.policy.sum() == pytest.approx(1)
    state.apply_action(plan.action)
    assert alpha_beta_search(theirs, state, maximizing_player_id=player)[0] == value


def test_auto_proves_pons_results(data):
    proven = 0
    for line in (data / "connect4" / "Test_L2_R1").read_text().splitlines()[:30]:
        moves, score = line.split()
        plan = mcts_rl.Planner(game("ConnectFour", moves), simulations=5000, seed=0).plan()
        assert plan.proven in (None, np.sign(int(score)))
        proven += plan.proven is not None
    assert proven >= 25


def test_looking_ahead_gives_the_textbook_value():
    rules = game_of("othello", None)
    search = lookahead.new_lookahead(rules, None, 10)
    textbook = AlphaBeta(rules, EvaluatorConfig(rollout="none", heuristic=True))
    for seed in range(8):
        position, nodes = random_position(rules, seed, 40), np.zeros(1, int)
        found = lookahead.value_by_search(address_of_pinned(search), position.memory, 4, nodes)
        assert found == pytest.approx(textbook.search(position, 4, None, None).value, abs=1e-3)


@pytest.mark.parametrize("name", ["Othello", "ConnectFour", "Mancala"])
def test_a_reset_planner_repeats_itself(name):
    planner, plans = mcts_rl.Planner(game(name), simulations=200), []
    for _ in range(2):
        planner.reset(seed=1)
        plans.append(planner.plan())
    assert plans[0].nodes == plans[1].nodes > 200
    assert np.array_equal(plans[0].values, plans[1].values, equal_nan=True)


@pytest.mark.parametrize(
    "keys", ["threads=2", "workers=2", "gamma=0.9", "horizon=5", "solver=false", "rollout=random"]
)
def test_auto_leaves_out_what_a_given_key_rules_out(keys):
    plan = mcts_rl.Planner(game("ConnectFour", "4433"), f"auto:{keys}", seed=0).plan()
    assert plan.action in (1, 4)  # either makes three in a row, open at both ends


@pytest.fixture(scope="module")
def noughts():
    return mcts_rl.train_values("tictactoe", self_play=20_000, seed=0).prior


def test_self_play_learns_a_game_and_repeats(noughts, tmp_path, command):
    agent = mcts_rl.Agent("prior", prior=noughts)
    match = mcts_rl.evaluate("tictactoe", agent=agent, baseline="minimax:depth=9", games=18, seed=0)
    assert match.draws == 18
    words = "--model", "value", "--self-play", 20_000, "--seed", 0, "--out", tmp_path / "v"
    assert command("train", "tictactoe", *words, "--json").json["games"] >= 20_000
    again = mcts_rl.load_prior(tmp_path / "v")
    assert np.array_equal(again.rows, noughts.rows)
    assert np.array_equal(again.dense, noughts.dense)
    later = mcts_rl.train_values("tictactoe", self_play=100, prior=again)
    assert later.prior.training["games"] == again.training["games"] + later.games


def test_the_first_format_opens(fixtures):
    plan = mcts_rl.Planner(
        game("TicTacToe", "b2 a2"), "prior", prior=fixtures / "value-v1.safetensors"
    ).plan()
    assert plan.priors == pytest.approx(np.loadtxt(fixtures / "value-v1.txt"), abs=1e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tuples": [[0, 99]]}, "do not fit"),
        ({"tuples": []}, "do not fit"),
        ({"tuples": [[0, 1]]}, "do not match"),
        ({"tuples": [[0] * 17]}, "up to"),
        ({"rows": np.zeros((5, 8), np.int8)}, "wrong shapes"),
        ({"dense": np.full((STAGES, value_kernels.STAGE), math.nan, np.float32)}, "not finite"),
        ({"env": "hex"}, "is for hex"),
    ],
)
def test_a_faulty_file_is_refused(noughts, tmp_path, change, cause):
    dataclasses.replace(noughts, **change).save(tmp_path / "v")
    with pytest.raises(mcts_rl.Error, match=cause):
        mcts_rl.Planner(game("TicTacToe"), prior=tmp_path / "v")


def test_what_cannot_work_is_refused(noughts, tmp_path, command):
    board, lake = game("TicTacToe"), gym.make("FrozenLake-v1")
    lake.reset(seed=0)
    faults = {
        "lookahead needs": lambda: mcts_rl.Planner(board, "uct:lookahead=2"),
        "no gamma": lambda: mcts_rl.Planner(board, "uct:endgame=0.5,gamma=0.9"),
        "endgame is for board": lambda: mcts_rl.Planner(lake, "uct:endgame=0.5").plan(),
        "for the board game": lambda: mcts_rl.Planner(lake, prior=noughts),
        "no function": lambda: mcts_rl.Planner(board, prior=noughts, value=lambda _: 0),
        "is for board games": lambda: mcts_rl.train_values(lake),
        "only from another": lambda: mcts_rl.train_values("connect4", prior="default"),
        "needs more": lambda: mcts_rl.train_values("go", options={"size": 19}),
        "no value network ships": lambda: mcts_rl.Planner(board, prior="value"),
        "a pattern prior": lambda: mcts_rl.train_patterns(board, self_play=2, prior=noughts),
    }
    for cause, call in faults.items():
        with pytest.raises(mcts_rl.Error, match=cause):
            call()
    words = "train", "connect4", "--out", tmp_path / "v"
    assert "leave out --jobs" in command(*words, "--model", "value", "--jobs", 2).err
    assert "add --model value" in command(*words, "--lookahead", 2).err


def test_a_short_run_by_the_clock_has_many_rounds(monkeypatch):
    """Each reading of the clock is 10 ms later, and a round takes two."""
    clock = itertools.count(step=0.01)
    monkeypatch.setattr(values, "time", types.SimpleNamespace(perf_counter=lambda: next(clock)))
    trained = mcts_rl.train_values("tictactoe", minutes=0.005, seed=0)
    assert 10 * 2048 <= trained.positions <= 20 * 4096
