"""What training prints, and when it warns or refuses."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import mcts_rl
from mcts_rl.priors.gain import Gain
from mcts_rl.priors.reading import Hooks
from mcts_rl.train.networks import NetworkTraining
from mcts_rl.train.patterns import Training
from mcts_rl.train.prediction import Prediction
from mcts_rl.train.subject import Subject
from mcts_rl.train.values import ValueTraining


class Blind(gym.Env):
    """The best action alternates, and the observation never shows which it is."""

    action_space, observation_space = spaces.Discrete(2), spaces.Box(0, 9, (1,))

    def observe(self):
        return np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turn = 0
        return self.observe(), {}

    def step(self, action):
        self.turn += 1
        return self.observe(), float(action == self.turn % 2), self.turn == 4, False, {}


class Sighted(Blind):
    def observe(self):
        return np.full(1, self.turn, np.float32)


def features(observation):
    return {"parity": (observation[0] + np.arange(2)) % 2}


def afterstate(observation, action):
    return observation + action, 0.0


def test_results_of_training_print_as_the_commands_do():
    gain = Gain(1.0, (0.5, 1.5), 20, 0.01)
    fitted = "Fitted 1,200 positions of 1 game (0 skipped) in 2.0 s"
    assert str(Training(1, 0, 1200, 2.0, (), None, gain)) == f"{fitted}\n{gain}"
    assert str(NetworkTraining(1, 0, 1200, 2.0, True, (), (), None)) == fitted
    assert (
        str(ValueTraining(2, 9, 2.0, 0.1, None)) == "Learned from 9 positions of 2 games in 2.0 s"
    )
    assert "\nTop-1: 50.00%\n" in str(Prediction(1, 0, 4, 0, 0.5, -0.7, ()))


@pytest.mark.usefixtures("without_timed_trials")
@pytest.mark.parametrize(
    ("kind", "given", "words"),
    [
        (Blind, {}, "observation was the same"),
        (Sighted, {"features": lambda seen: [seen, seen]}, "the same row"),
        (Blind, {"afterstate": lambda seen, _: (seen, 0.0)}, "can learn no values"),
    ],
)
def test_self_play_warns_when_there_is_nothing_to_learn_from(kind, given, words):
    with pytest.warns(UserWarning, match=words):
        mcts_rl.train_patterns(kind(), self_play=2, simulations=4, seed=0, **given)


@pytest.mark.usefixtures("without_timed_trials")
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("given", [{}, {"features": features}])
def test_useful_inputs_get_no_warning(given):
    mcts_rl.train_patterns(Sighted(), self_play=2, simulations=4, seed=0, **given)


def test_a_missing_observation_is_refused():
    env = type("Unseen", (Blind,), {"observe": lambda _: None})()
    with pytest.raises(mcts_rl.Error, match="hold none"):
        mcts_rl.train_patterns(env, self_play=2)


@pytest.mark.usefixtures("without_timed_trials")
def test_self_play_uses_only_one_of_features_and_afterstate():
    methods = {"features": staticmethod(features), "afterstate": staticmethod(afterstate)}
    env = type("Both", (Sighted,), methods)()
    prior = mcts_rl.train_patterns(env, self_play=2, simulations=4, seed=0).prior
    assert ("tuples" in prior.observations, prior.reading["features"]) == (True, [])
    assert Subject(env, env, None, played=True, hooks=Hooks(features)).facts.hooks == Hooks(
        features
    )
    with pytest.raises(mcts_rl.Error, match="leave out one of them"):
        mcts_rl.train_patterns(env, self_play=2, features=features, afterstate=afterstate)
    with pytest.raises(mcts_rl.Error, match="afterstate is for self-play"):
        mcts_rl.train_patterns(env, records="none.npz", afterstate=afterstate)
