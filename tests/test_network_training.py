import csv
import dataclasses
import shutil

import gymnasium as gym
import numpy as np
import pytest
import torch

import mcts_rl
from mcts_rl.envs.lookup import game_of
from mcts_rl.priors import prior_file
from mcts_rl.priors.networks import Network
from mcts_rl.records.record import GameRecord
from mcts_rl.train.neural import reinforcement
from mcts_rl.train.neural.actor import lambda_returns
from mcts_rl.train.neural.examples import of_games

pytestmark = pytest.mark.usefixtures("without_timed_trials")
SMALL = {"self_play": 30, "generations": 3, "simulations": 8, "network": "fast:8x8", "seed": 0}


@pytest.fixture(scope="module")
def games():
    return mcts_rl.self_play("tictactoe", games=200, agent="uct", simulations=200, seed=0)


def same(one, other):
    return all(np.array_equal(tensor, other.tensors[key]) for key, tensor in one.tensors.items())


@pytest.mark.parametrize("network", ["fast", "residual:1x8"])
def test_a_network_learns_from_records(games, network, tmp_path):
    trained = mcts_rl.train_network(
        "tictactoe", records=games, network=network, out=tmp_path / "n", seed=0
    )
    assert (trained.games, trained.finished) == (200, True)
    assert trained.curve[-1].against == "held-out games"
    found = mcts_rl.predict("tictactoe", prior=tmp_path / "n", records=games)
    patterns = mcts_rl.train_patterns("tictactoe", records=games).prior
    other = mcts_rl.predict("tictactoe", prior=patterns, records=games)
    assert (found.positions, found.forced) == (other.positions, other.forced)
    assert found.top1 > 0.55


def test_what_a_record_teaches():
    game = game_of("tictactoe")
    examples = of_games(game, [GameRecord((0, 3, 1, 4, 2), 1.0, opening=2), GameRecord((4, 0))])
    assert examples.policy.tolist() == [-1, -1, 1, 4, 2, 4, 0]
    assert examples.values == pytest.approx([1, -1, 1, -1, 1, np.nan, np.nan], nan_ok=True)


def test_games_without_results_train_only_the_policy(games):
    unknown = tuple(dataclasses.replace(record, result=None) for record in games)
    trained = mcts_rl.train_network("tictactoe", records=dataclasses.replace(games, games=unknown))
    assert trained.curve[-1].value_loss == 0 < trained.curve[-1].policy_loss


def test_a_network_imitates_episodes(tmp_path):
    observations = np.random.default_rng(0).normal(5, 0.01, (2000, 4))
    np.savez(path := tmp_path / "a.npz", observations=observations, actions=observations[:, 2] > 5)
    prior = mcts_rl.train_network("CartPole-v1", records=path, seed=0).prior
    assert mcts_rl.predict("CartPole-v1", prior=prior, records=path).top1 > 0.95


def test_lambda_returns():
    assert lambda_returns([1, 2], [0, 0, 0], [9, 4, 8], 0.5, 0.5).tolist() == [3.5, 6]
    assert lambda_returns([0, 0, 1], [0, 1, 1, 0], [0] * 4, 1, 1).tolist() == [-1, 1, 1]


@pytest.mark.parametrize("search", ["gumbel", "puct"])
@pytest.mark.parametrize("network", ["fast:8x8", "residual:1x4"])
def test_targets_are_zero_on_illegal_moves(network, search, tmp_path):
    settings = SMALL | {"network": network, "search": search, "generations": 1}
    mcts_rl.train_network("tictactoe", out=tmp_path / "n", **settings)
    stored = prior_file.read(tmp_path / "n.checkpoint")[1]
    legal = np.unpackbits(stored["buffer/inputs"], axis=1, bitorder="little")[:, 18:27]
    assert not stored["buffer/policy"][legal == 0].any()
    assert stored["buffer/policy"].sum(axis=1) == pytest.approx(1, abs=0.01)
    assert abs(stored["buffer/values"]).max() <= 1


def test_tic_tac_toe_is_learned_from_nothing():
    prior = mcts_rl.train_network("tictactoe", self_play=1000, simulations=16, seed=0).prior
    env = gym.make("mcts_rl/TicTacToe-v0", opponent=None).unwrapped
    planner = mcts_rl.Planner(env, "gumbel", simulations=16, prior=prior, seed=0)

    def worst(moves, seat):
        env.reset()
        rewards = [env.step(move)[1] for move in moves]
        if env.position.over:
            return rewards[-1] * (1 if len(moves) % 2 != seat else -1)
        options = (
            [planner.plan().action] if len(moves) % 2 == seat else env.position.legal_actions()
        )
        return min(worst([*moves, move], seat) for move in options)

    assert worst([], 0) == worst([], 1) == 0


@pytest.mark.parametrize("name", ["tictactoe", "CartPole-v1", "records", "convolutional"])
def test_a_resumed_run_equals_an_unbroken_one(name, games, tmp_path):
    settings = SMALL | {"self_play": 3} if name == "CartPole-v1" else SMALL
    if name == "records":
        name, settings = (
            "tictactoe",
            {"records": games, "epochs": 50, "network": "fast:8x8", "seed": 0},
        )
    if name == "convolutional":
        name, settings = "tictactoe", SMALL | {"network": "convolutional:1x16", "generations": 2}
    whole = mcts_rl.train_network(name, **settings)
    settings = settings | {"out": tmp_path / "n"}
    assert not mcts_rl.train_network(name, minutes=0, **settings).finished
    with pytest.raises(mcts_rl.Error, match="unfinished run"):
        mcts_rl.train_network(name, **settings)
    with pytest.raises(mcts_rl.Error, match="same settings"):
        mcts_rl.train_network(name, resume=True, **settings | {"network": "fast:9x9"})
    assert mcts_rl.train_network(name, resume=True, **settings).finished
    assert same(whole.prior, mcts_rl.load_prior(tmp_path / "n"))


def test_ctrl_c_saves(command, tmp_path, monkeypatch):
    teach = reinforcement.Reinforcement.teach

    def interrupted(self, learner, prior, number):
        if number == 2:
            raise KeyboardInterrupt
        return teach(self, learner, prior, number)

    words = ["train", "tictactoe", "--model", "network", "--self-play", 30, "--generations", 3]
    words += ["--out", tmp_path / "n", "--curve", tmp_path / "curve.csv", "--json"]
    with monkeypatch.context() as patch:
        patch.setattr(reinforcement.Reinforcement, "teach", interrupted)
        ran = command(*words)
    assert (ran.status, "--resume" in ran.err) == (130, True)
    assert mcts_rl.load_prior(tmp_path / "n").training["games"] == 20
    assert command(*words, "--resume").json["games"] == 30
    rows = list(csv.DictReader((tmp_path / "curve.csv").read_text().splitlines()))
    assert [(row["games"], row["against"]) for row in rows] == [
        (games, "uct:simulations=640") for games in ("10", "20", "30")
    ]
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_a_stored_checkpoint_resumes(fixtures, tmp_path):
    shutil.copy(fixtures / "network-v1.checkpoint", tmp_path / "n.checkpoint")
    stored = prior_file.read(tmp_path / "n.checkpoint")[0]["curve"]
    trained = mcts_rl.train_network("tictactoe", out=tmp_path / "n", resume=True, **SMALL)
    assert (len(stored), len(trained.curve)) == (1, 3)
    assert trained.curve[0].seconds == stored[0]["seconds"]
    with pytest.raises(mcts_rl.Error, match="holds a checkpoint"):
        mcts_rl.load_prior(tmp_path / "n.checkpoint")


class Own(torch.nn.Module):
    def __init__(self, inputs=18, actions=9):
        super().__init__()
        self.layer = torch.nn.Linear(inputs, actions + 1)

    def forward(self, observations):
        outputs = self.layer(observations.flatten(1))
        return outputs[:, 1:], outputs[:, :1].tanh()


def test_a_users_own_module(tmp_path):
    module = Own()
    before = module.layer.weight.clone()
    trained = mcts_rl.train_network("tictactoe", out=tmp_path / "n", **SMALL | {"network": module})
    assert torch.equal(before, module.layer.weight)
    loaded, inputs = mcts_rl.load_prior(tmp_path / "n", module=Own()), np.ones((1, 28), np.float32)
    assert np.array_equal(Network(loaded).judge(inputs)[0], Network(trained.prior).judge(inputs)[0])
    env = gym.make("mcts_rl/TicTacToe-v0")
    with pytest.raises(mcts_rl.Error, match="module=YourModule"):
        mcts_rl.Planner(env, prior=tmp_path / "n")
    with pytest.raises(mcts_rl.Error, match="does not fit this module"):
        mcts_rl.load_prior(tmp_path / "n", module=Own(4))
    with pytest.raises(mcts_rl.Error, match="must return logits"):
        mcts_rl.train_network("tictactoe", **SMALL | {"network": Own(actions=3)})
    assert mcts_rl.train_network("CartPole-v1", self_play=2, network=Own(4, 2)).games == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["othello", "--network", "deep"], "fast, convolutional or residual"),
        (["CartPole-v1", "--network", "residual"], "for board games"),
        (["othello", "--device", "tpu"], "unknown device"),
        (["othello", "--epochs", "1"], "for records"),
        (["othello", "--prior", "default"], "pattern prior"),
        (["othello", "--search", "uct"], "unknown search"),
        (["othello", "--curve", "a.png"], ".csv"),
        (["othello", "--model", "patterns", "--resume"], "add --model network"),
        (["trajectory"], "pattern prior"),
    ],
)
def test_bad_requests(command, tmp_path, words, cause):
    ran = command("train", "--model", "network", "--self-play", 2, "--out", tmp_path / "n", *words)
    assert (ran.status, cause in ran.err, list(tmp_path.iterdir())) == (2, True, [])


def test_an_optimiser_resumes_weights_in_any_memory_layout():
    import torch

    from mcts_rl.train.neural.optimiser import Optimiser

    def trained(resumes):
        numbers = torch.arange(24.0).reshape(2, 3, 2, 2)
        weight = numbers.contiguous(memory_format=torch.channels_last).requires_grad_()
        optimiser = Optimiser([weight], False)
        for _ in range(2):
            weight.grad = weight.detach().cos()
            optimiser.step(0.1)
            if resumes:
                moments, optimiser = optimiser.moments(), Optimiser([weight], False)
                optimiser.restore(moments)
        return weight

    assert torch.equal(trained(True), trained(False))


def test_training_seeds_a_gpus_generator_and_puts_it_back(monkeypatch):
    import torch

    from mcts_rl.train.neural.learner import Learner

    states = ["the user's"]
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda _: states[-1])
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, _: states.append(state))
    monkeypatch.setattr(torch.cuda, "manual_seed", states.append)
    learner = Learner.__new__(Learner)
    learner._device, learner.generator = torch.device("cuda"), np.random.default_rng(0)
    with learner._seeded():
        seed = torch.initial_seed()
    assert states == ["the user's", seed, "the user's"]
