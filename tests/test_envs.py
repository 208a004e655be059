"""What the board games do as Gymnasium environments."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from worlds import first_plan, game

import mcts_rl
from mcts_rl.envs.registry import make


def play_first_moves(env, seed):
    observation, info = env.reset(seed=seed)
    seen, ended = [(observation.tobytes(), info["to_play"])], False
    while not ended:
        observation, reward, ended, _, info = env.step(info["action_mask"].argmax())
        seen.append((observation.tobytes(), info["to_play"]))
    return seen, reward


@pytest.mark.parametrize("opponent", ["random", "uct:simulations=20"])
def test_a_seed_repeats_the_opponent_and_the_seat(opponent):
    env = gym.make("mcts_rl/Othello-v0", size=6, opponent=opponent, seat="random")
    games = [play_first_moves(env, seed)[0] for seed in range(8)]
    assert games == [play_first_moves(env, seed)[0] for seed in range(8)]
    assert {tuple({player for _, player in seen}) for seen in games} == {(0,), (1,)}


@pytest.mark.parametrize("seat", [0, 1])
def test_the_reward_is_the_callers_when_the_opponent_wins(seat):
    env = gym.make("mcts_rl/ConnectFour-v0", opponent="auto", seat=seat)
    assert env.reset(seed=0)[0].sum(axis=(1, 2)).tolist() == [0, seat]
    assert play_first_moves(env, 0)[1] == -1


@pytest.mark.parametrize("action", [4, 9, -1, 10**30])
def test_an_illegal_action_loses(action):
    env = game("TicTacToe", "b2")
    _, reward, ended, _, info = env.step(action)
    assert (reward, ended, info["illegal_action"]) == (-1, True, True)
    with pytest.raises(mcts_rl.Error, match="over"):
        env.step(0)


def test_a_pass_is_legal_only_when_forced():
    assert game("Othello").step(64)[4]["illegal_action"]
    env = game("Othello", size=4, board="XO" + "-" * 14 + "O")
    assert np.flatnonzero(env.unwrapped.action_masks()).tolist() == [16]
    assert env.step(16)[4]["to_play"] == 0


def test_rendering(capsys):
    text = game("TicTacToe", "b2 a1", render_mode="ansi").render()
    assert text == "   a b c\n 1 O . .\n 2 . X .\n 3 . . .\nX to play\n"
    picture = game("ConnectFour", "1 2", render_mode="rgb_array").render()
    assert (picture.shape, picture.dtype) == ((288, 336, 3), np.uint8)
    assert picture[-24, 24].max() < 50 < 200 < picture[-24, 72].min()
    game("TicTacToe", "b2 a1", render_mode="human")
    assert text in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": 5}, "4, 6 or 8"),
        ({"seat": 2}, "seat"),
        ({"moves": "f5 f5"}, "move 2, f5, is not legal"),
        ({"moves": "f5 z9"}, "move 2, 'z9'"),
        ({"board": "XO"}, "64 cells"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        game("Othello", **options)


class Counting(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        return self.env.step(action)


class Shaping(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, 2 * reward, *rest


class Mirroring(gym.Wrapper):
    def step(self, action):
        return self.env.step(6 - action)


@pytest.mark.parametrize(
    "wrap",
    [
        Shaping,
        Mirroring,
        wrappers.NormalizeReward,
        lambda env: wrappers.TransformReward(env, lambda reward: -reward),
        lambda env: wrappers.StickyAction(env, 0.25),
    ],
)
def test_a_wrapper_that_changes_the_game_is_refused(wrap):
    env = wrap(game("ConnectFour"))
    with pytest.raises(mcts_rl.Error, match=type(env).__name__):
        mcts_rl.Planner(env)


def test_a_wrapper_that_only_watches_is_allowed_and_untouched():
    env = Counting(wrappers.RecordEpisodeStatistics(game("ConnectFour")))
    assert first_plan(env, simulations=50).visits.sum() == 50
    assert env.steps == 0


def test_functions_see_observations_as_the_wrappers_give_them():
    shapes = set()

    def prior(observation):
        shapes.add(observation.shape)
        return np.arange(9)

    env = wrappers.FlattenObservation(game("TicTacToe"))
    plan = first_plan(env, "puct", prior=prior, simulations=50)
    assert shapes == {(18,)}
    assert plan.priors == pytest.approx(np.arange(9) / 36)
    with pytest.raises(mcts_rl.Error, match="FrameStackObservation"):
        mcts_rl.Planner(wrappers.FrameStackObservation(env, 2), prior=prior)


@pytest.mark.parametrize(
    ("name", "wrong", "meant"),
    [
        ("othello", "sise", "size"),
        ("othello", "oponent", "opponent"),
        ("CartPole-v1", "rendermode", "render_mode"),
        ("skat", "simplifed", "simplified"),
    ],
)
def test_a_mistyped_option_suggests_the_nearest(name, wrong, meant):
    with pytest.raises(mcts_rl.Error, match=rf"(?i)did you mean '?{meant}"):
        make(name, {wrong: 1})


def test_a_mistyped_pettingzoo_game_suggests_the_nearest():
    pytest.importorskip("pettingzoo")
    with pytest.raises(mcts_rl.Error, match="did you mean classic/tictactoe"):
        make("pettingzoo/tictacto_v3")


def test_an_openspiel_game_without_options_says_so():
    pytest.importorskip("pyspiel")
    with pytest.raises(mcts_rl.Error, match="takes no options; leave out the option size"):
        make("openspiel/tic_tac_toe", {"size": 4})


def test_a_twin_that_is_not_rules_is_refused():
    with pytest.raises(mcts_rl.Error, match=r"mcts_rl\.Rules, not None"):
        mcts_rl.Planner(mcts_rl.Twinned(gym.make("CartPole-v1"), None, print))
