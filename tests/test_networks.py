"""Networks in search: compiled and in torch, one leaf at a time and in batches."""

import dataclasses
import functools
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch

import mcts_rl
from mcts_rl.envs.lookup import game_of
from mcts_rl.envs.registry import GAMES
from mcts_rl.games.position import Position
from mcts_rl.priors import modules, networks, prior_file
from mcts_rl.records.record import GameRecord
from mcts_rl.search.gumbel import _due_visits
from mcts_rl.search.tree import edges_of
from mcts_rl.train.neural.design import architecture_for
from mcts_rl.train.neural.examples import Sampler, of_games
from mcts_rl.train.neural.inference_batcher import run_batched
from mcts_rl.train.subject import Subject


def untrained(name, kind="fast:24x10"):
    game = game_of(name) if name in GAMES else None
    subject = None if game else Subject(gym.make(name), name, None, played=False)
    shape = architecture_for(kind, subject, game)
    torch.manual_seed(0)
    module = modules.new_module(shape)
    for key, buffer in module.named_buffers():
        if key.endswith(("input_mean", "spread", "value_mean")):
            buffer.uniform_(0.5, 1.5)
    return networks.NetworkPrior(name, {}, {}, shape, modules.tensors_of(module))


def board(name, moves=None):
    env = gym.make(f"mcts_rl/{GAMES[name]}-v0", opponent=None)
    env.reset(options={"moves": moves})
    return env


def random_game(game, seed):
    position, generator = Position(game), np.random.default_rng(seed)
    while not position.over:
        yield position
        position.play(int(generator.choice(position.legal_actions())))


@pytest.mark.parametrize("name", GAMES)
def test_compiled_search_and_torch_agree(name):
    prior, env = untrained(name), board(name)
    network, judge = networks.Network(prior), modules.judge_of(modules.module_of(prior))
    planner = mcts_rl.Planner(env, "puct", simulations=1, prior=prior)

    def in_torch(position):
        legal = np.sort(position.legal_actions())
        seen = position.observe(position.player)
        if name == "mancala":  # the binary digits of its counts
            seen = np.unpackbits(seen.astype(np.uint8), axis=1, bitorder="little")
        inputs = network.inputs(seen, legal, position.player)
        logits, values = judge(inputs[None])
        return torch.tensor(logits[0, legal]).softmax(0).numpy(), values[0]

    for position in random_game(game := game_of(name), 0):
        env.unwrapped.position.memory[:] = position.memory
        planner.reset()
        plan, after = planner.plan(), env.unwrapped.position
        priors, found = in_torch(position)[0], plan.priors
        if game.may_pass:  # search adds to the pass
            priors, found = (p[:-1] / p[:-1].sum() for p in (priors, found))
        assert found == pytest.approx(priors, abs=1e-5)
        after.play(int(plan.actions[plan.visits.argmax()]))
        sign = 1 if after.player == position.player else -1
        if not after.over:
            assert np.nanmax(plan.values) == pytest.approx(sign * in_torch(after)[1], abs=1e-5)


def test_they_agree_on_vectors():
    prior = untrained("Acrobot-v1")
    inputs = np.random.default_rng(0).normal(size=(50, 10)).astype(np.float32)
    expected = modules.judge_of(modules.module_of(prior))(inputs)
    for ours, theirs in zip(networks.Network(prior).judge(inputs), expected, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("name", [name for name in GAMES if name != "mancala"])  # it has none
def test_a_symmetry_maps_examples_to_those_of_the_turned_game(name):
    game = game_of(name)
    *_, last = random_game(game, 1)
    shape = architecture_for("fast", None, game)
    examples = of_games(game, [GameRecord(tuple(last.moves), 1.0)]).take(slice(5, 6))
    drawn = Sampler(shape, game)(examples, len(game.symmetries), np.random.default_rng(0))
    for index, (cells, actions) in enumerate(game.symmetries):
        start = Position(game).read_bits(game.observed_bits).reshape(2, -1)
        if (start[:, cells] == start).all():  # half of Othello's change its opening
            turned = GameRecord(tuple(np.argsort(actions)[last.moves].tolist()), 1.0)
            expected = of_games(game, [turned]).take(slice(5, 6)).dense(shape)
            assert all(np.array_equal(a[index], b[0]) for a, b in zip(drawn, expected, strict=True))


@pytest.mark.parametrize("kind", ["fast:24x10", "residual:1x4"])
@pytest.mark.parametrize(
    "agent",
    ["auto", "puct:noise=0.3", "gumbel:noise=1", "puct:mix=0.5,batch=64", "uct:rollout=random"],
)
def test_every_simulation_is_counted_once_and_a_win_is_found(kind, agent):
    env, prior = board("connect4", "1 2 1 2 1 2"), untrained("connect4", kind)
    planners = [mcts_rl.Planner(env, agent, simulations=301, prior=prior, seed=0) for _ in range(2)]
    plan, again = (planner.plan() for planner in planners)
    assert (plan.action, plan.simulations, plan.visits.sum()) == (0, 301, 301)
    assert (plan.visits == again.visits).all()
    assert plan.values[0] == 1  # no virtual loss is left in it
    assert (plan.policy.argmax(), plan.policy.sum()) == (0, pytest.approx(1))
    tree = planners[0]._driver.tree
    for node in range(tree.used["nodes"]):
        assert tree.nodes[node]["visits"] == edges_of(tree, node)["visits"].sum()


def test_a_batch_of_one_is_the_plain_search():
    fast = untrained("connect4")
    slow = networks.for_game(fast, game_of("connect4"))
    slow.fast = None
    plans = [
        mcts_rl.Planner(board("connect4"), "puct:batch=1", simulations=200, prior=prior).plan()
        for prior in (fast, slow)
    ]
    assert (plans[0].visits == plans[1].visits).all()
    assert plans[0].values == pytest.approx(plans[1].values, nan_ok=True, abs=1e-6)


def test_virtual_loss_spreads_a_batch():
    network, seen = networks.for_game(untrained("othello", "residual:1x4"), game_of("othello")), []
    judge = network.judge
    network.judge = lambda inputs: seen.append(len(np.unique(inputs, axis=0))) or judge(inputs)
    mcts_rl.Planner(board("othello", "f5 d6"), "puct", simulations=400, prior=network).plan()
    assert len(seen) < 45
    assert sum(seen) > 300


def test_sequential_halving():
    # Sixteen simulations among four actions: two each, then four more for the better two.
    assert [_due_visits(4, 16, done) for done in range(16)] == [0] * 4 + [1] * 4 + [
        2,
        2,
        3,
        3,
        4,
        4,
        5,
        5,
    ]
    plan = mcts_rl.Planner(board("othello"), "gumbel:noise=1", simulations=16).plan()
    assert sorted(plan.visits) == [2, 2, 6, 6]
    assert plan.visits[plan.actions == plan.action] == 6


def test_gumbel_noise_samples_the_prior():
    planner = mcts_rl.Planner(board("othello", "f5"), "gumbel:noise=1,c=0", simulations=3, seed=0)
    plans = [planner.plan() for _ in range(1500)]
    shares = [np.mean([plan.action == action for plan in plans]) for action in plans[0].actions]
    assert shares == pytest.approx(plans[0].priors, abs=0.04)


def test_mix_weighs_the_value_against_the_rollout():
    env = gym.make("CartPole-v1", max_episode_steps=4)
    state = env.reset(seed=0)
    plan = mcts_rl.Planner(env, "uct:mix=0.25", simulations=1, value=lambda _: 100.0).plan(*state)
    assert plan.value == 1 + 0.25 * 100 + 0.75 * 3


def test_searches_together_share_batches_and_faults():
    network, sizes = networks.Network(untrained("Acrobot-v1")), []
    judge, inputs = network.judge, np.random.default_rng(0).random((3, 1, 10), np.float32)
    network.judge = lambda batch: sizes.append(len(batch)) or judge(batch)

    def ask(index, own):
        return [own.judge(inputs[index])[1][0] for _ in range(index + 1)][-1]

    answers = run_batched(network, [functools.partial(ask, index) for index in range(3)])
    assert (answers, sizes) == (judge(inputs[:, 0])[1].tolist(), [3, 2, 1])
    with pytest.raises(ZeroDivisionError):
        run_batched(network, [functools.partial(ask, 2), lambda _: 1 / 0])


def test_a_fast_network_plays_without_torch(tmp_path):
    untrained("connect4").save(tmp_path / "fast")
    untrained("connect4", "residual:1x4").save(tmp_path / "slow")
    script = "import sys; sys.modules['torch'] = None; from mcts_rl.cli import main; main()"

    def run(name):
        words = [sys.executable, "-c", script, "plan", "connect4", "--agent", f"auto:prior={name}"]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    assert "Best:" in run("fast").stdout
    assert "pip install torch" in run("slow").stderr


@pytest.mark.parametrize("kind", ["fast", "residual", "convolutional"])
def test_stored_networks_open(fixtures, matches_fixture, kind):
    prior = mcts_rl.load_prior(fixtures / f"{kind}-network-v1.safetensors")
    plan = mcts_rl.Planner(board("tictactoe", "a1"), "puct", simulations=1, prior=prior).plan()
    said = [*plan.priors, np.nanmax(plan.values)]
    assert matches_fixture(f"{kind}-network-v1.txt", " ".join(f"{x:.3f}" for x in said) + "\n")


@pytest.mark.parametrize("kind", ["fast:24x10", "residual:1x4"])
def test_damaged_networks_are_refused(tmp_path, kind):
    prior, path = untrained("connect4", kind), tmp_path / "prior"
    name = next(key for key in prior.tensors if key.endswith("weight"))
    rest = {key: tensor for key, tensor in prior.tensors.items() if key != name}
    for wrong in ({}, {name: prior.tensors[name][1:]}, {name: prior.tensors[name] * np.nan}):
        dataclasses.replace(prior, tensors=rest | wrong).save(path)
        with pytest.raises(mcts_rl.Error, match="damaged"):
            mcts_rl.Planner(board("connect4"), prior=path)
    header, tensors = prior_file.read(path)
    prior_file.write(
        path, header | {"architecture": header["architecture"] | {"version": 3}}, tensors
    )
    with pytest.raises(mcts_rl.Error, match="upgrade"):
        mcts_rl.load_prior(path)


@pytest.mark.parametrize(
    ("name", "agent", "kind", "cause"),
    [
        ("othello", "auto", "fast", "is for connect4, not othello"),
        ("connect4", "puct:rollout=prior", "residual:1x4", "in torch cannot guide"),
        ("connect4", "gumbel:seconds=1", "fast", "give simulations"),
        ("connect4", "puct:mix=0.5", None, "mix needs"),
        ("mancala", "puct:prior=network", None, "no network ships"),
    ],
)
def test_what_does_not_fit_is_refused(name, agent, kind, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        mcts_rl.Planner(board(name), agent, prior=kind and untrained("connect4", kind))
