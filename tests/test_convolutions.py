"""Convolutional networks: bytes against torch, what they are shown, and the shipped ones."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from test_networks import random_game, untrained

import mcts_rl
from mcts_rl.compile.jit import kernel
from mcts_rl.drivers.minimax import AlphaBeta
from mcts_rl.envs.lookup import game_of
from mcts_rl.games.hex import Hex, inferior
from mcts_rl.games.position import Position
from mcts_rl.priors import modules, networks
from mcts_rl.priors.loading import shipped_network
from mcts_rl.records.record import GameRecord
from mcts_rl.train.neural.normalisation import add_normalisation, folded
from mcts_rl.train.neural.plane_examples import PlaneSampler, of_games


def some_game(game, seed=0, moves=60):
    *_, last = random_game(game, seed)
    return GameRecord(tuple(last.moves[:moves]), 1.0)


@pytest.mark.parametrize(("name", "size"), [("go", 7), ("go", 19), ("hex", 11), ("hex", 4)])
def test_bytes_and_torch_agree_on_any_board(name, size):
    game = game_of(name, {"size": size})
    network = networks.for_game(shipped_network(game), game)
    inputs = of_games(game, [some_game(game)]).inputs
    logits, values = network.judge(inputs)
    with torch.no_grad():
        expected = modules.module_of(network.prior)(torch.tensor(inputs))
    assert abs(logits - expected[0].numpy()).mean() < 0.1 * logits.std()
    assert abs(values - expected[1].numpy()).mean() < 0.05


@pytest.mark.parametrize("name", ["go", "hex", "othello"])
def test_a_symmetry_maps_examples_to_those_of_the_turned_game(name):
    record = some_game(game := game_of(name), moves=30)
    one = of_games(game, [record]).take(slice(28, 29))
    drawn = PlaneSampler(game)(one, len(game.symmetries), np.random.default_rng(0))
    for index, (_, actions) in enumerate(game.symmetries):
        if name == "othello" and set(actions[[27, 36]]) != {27, 36}:
            continue  # it would exchange the colours of the first four discs
        turned = of_games(
            game, [GameRecord(tuple(np.argsort(actions)[list(record.moves)].tolist()), 1.0)]
        )
        assert drawn.policy[index].argmax() == turned.policy[28]
        assert (drawn.inputs[index] == turned.inputs[28]).mean() > 0.97  # fill-in has an order


@pytest.mark.parametrize("size", [6, 8])
def test_othellos_planes_mark_the_moves_that_leave_the_fewest_replies(size):
    record = some_game(game := game_of("othello", {"size": size}), moves=20)
    for number, row in enumerate(of_games(game, [record]).inputs):
        replies = {}
        for action in after(game, record.moves[:number]).legal_actions().tolist():
            legal = after(game, [*record.moves[:number], action]).legal_actions()
            replies[action] = np.count_nonzero(legal != game.pass_action)
        fewest = {x for x, count in replies.items() if count == min(replies.values())}
        assert set(np.flatnonzero(row[: size**2] >> 9 & 1)) == fewest - {game.pass_action}


def after(game, moves):
    position = Position(game)
    for action in moves:
        position.play(action)
    return position


def test_normalisation_changes_no_output_when_it_is_added_or_folded_away():
    game = game_of("go")
    prior = networks.for_game(shipped_network(game), game).prior
    inputs = torch.tensor(of_games(game, [some_game(game)]).inputs)
    module = modules.module_of(prior)
    with torch.no_grad():
        expected = module(inputs)[0]
        add_normalisation(module, is_trained=True)
        assert torch.equal(folded(module)(inputs)[0], expected)
        assert torch.allclose(module.train()(inputs)[0], expected, atol=1e-2)
        module(inputs[:9])  # which moves the running statistics
        assert not torch.allclose(moved := module.eval()(inputs)[0], expected, atol=1e-2)
        assert torch.allclose(folded(module)(inputs)[0], moved, atol=1e-3)
    assert folded(module).state_dict().keys() == prior.tensors.keys()


def test_filling_in_dead_and_captured_cells_keeps_the_winner():
    rules, generator, filled_cells = Hex(4), np.random.default_rng(0), 0
    textbook, fill_in = AlphaBeta(rules), kernel(inferior.fill_in)
    for _ in range(100):
        position, filled = Position(rules), Position(rules)
        for _ in range(6):
            position.play(generator.choice(position.legal_actions()))
        fill_in(filled.board, position.board)
        if (count := len(position.legal_actions()) - len(filled.legal_actions())) > 0:
            filled_cells += count
            before, after = (textbook.search(x, 16, None, None).proven for x in (position, filled))
            assert before == after
    assert filled_cells > 50


@pytest.mark.parametrize(("name", "other"), [("Go", {"size": 7}), ("Hex", {"swap": True})])
def test_auto_takes_the_network_only_under_the_usual_options(name, other):
    def priors(agent, **options):
        env = gym.make(f"mcts_rl/{name}-v0", opponent=None, **options)
        return mcts_rl.Planner(env, agent, simulations=2, seed=0).plan(*env.reset()).priors.tolist()

    assert priors("auto") == priors("auto:prior=network") != priors("auto:prior=default")
    assert priors("auto:mix=0.7") == priors("auto")
    assert priors("auto:rave=10") == priors("auto:prior=default")
    assert priors("auto", **other) == priors("auto:prior=default", **other)


@pytest.mark.parametrize(("size", "trained_on"), [(7, 9), (13, 9), (15, 19), (19, 19)])
def test_go_takes_the_network_of_the_nearest_size(size, trained_on):
    assert shipped_network(game_of("go", {"size": size})).options["size"] == trained_on


@pytest.mark.parametrize("name", ["go", "hex"])
def test_the_shipped_network_beats_ten_times_the_simulations_of_rave(name):
    agents = {"agent": "auto:simulations=30", "baseline": "rave:simulations=300"}
    assert mcts_rl.evaluate(name, games=10, seed=0, **agents).wins >= 9


def test_it_learns_from_records_and_then_from_self_play(tmp_path):
    games = mcts_rl.self_play("tictactoe", games=200, agent="uct", simulations=200, seed=0)
    first = mcts_rl.train_network(
        "tictactoe", records=games, network="convolutional:1x16", out=tmp_path / "n", seed=0
    )
    assert mcts_rl.predict("tictactoe", prior=tmp_path / "n", records=games).top1 > 0.55
    second = mcts_rl.train_network(
        "tictactoe", self_play=20, simulations=8, prior=first.prior, seed=0
    )
    second.prior.save(tmp_path / "n")
    agent = f'prior:prior="{tmp_path / "n"}"'
    match = mcts_rl.evaluate("tictactoe", agent=agent, baseline="random", games=60, seed=0)
    assert match.interval[0] > 0.6


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("connect4", "convolutional", "an action for each"),
        ("hex", "convolutional:2x20", "16, 24, 32"),
        ("CartPole-v1", "convolutional", "for board games"),
    ],
)
def test_what_it_cannot_read_is_refused(name, kind, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        untrained(name, kind)


@pytest.mark.parametrize(
    ("budget", "mix"),
    [
        ({}, 0.79),
        ({"seconds": 0.05}, 0.79),
        ({"seconds": 9, "simulations": 100}, 0.79),
        ({"seconds": 0.6}, 0.6),
        ({"simulations": 50_000}, 0.6),
    ],
)
def test_small_go_trusts_the_network_more_in_a_short_search(budget, mix):
    assert mcts_rl.Planner(gym.make("mcts_rl/Go-v0"), **budget)._request.config.mix == mix
