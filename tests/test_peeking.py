"""The planner knows what its player has seen and done, and nothing else."""

import copy
import dataclasses
import itertools
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from worlds import first_plan

import mcts_rl

pytestmark = pytest.mark.filterwarnings("ignore:search may see state")  # noise defeats the trial

SECRETS = 3


class Generated(gym.Env):
    """Three moves of two actions, paid at the end by a random table of all that happened.

    With `hidden` there is a secret, which a last mover who has not moved before is shown. With
    `chance` all see a coin after the first move, whose bias depends on the secret. With `noisy`
    each observation ends in a number that means nothing.
    """

    action_space, observation_space = spaces.Discrete(2), spaces.Box(-1, 9, (6,))

    def __init__(self, seed, players, chance, hidden, noisy):
        rng = np.random.default_rng(seed)
        self.players, self.chance, self.hidden, self.noisy = players, chance, hidden, noisy
        self.movers = (0, *rng.permutation([players - 1, players // 2 * (players > 2)]).tolist())
        self.informed = self.movers[2] not in self.movers[:2]
        self.heads = tuple(rng.permutation([0.1, 0.5, 0.9]).tolist()) if chance else (0,) * SECRETS
        self.table = rng.choice([-1.0, 1.0], (SECRETS, 2, 2, 2, 2, players))
        self.table[..., 1, self.movers[2]] = -self.table[..., 0, self.movers[2]]  # it matters
        self.table += rng.uniform(-0.3, 0.3, self.table.shape)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.moves, self.coin = (), -1
        self.secret = int(self.np_random.integers(SECRETS)) * self.hidden
        return self.show(), {"to_play": 0}

    def show(self):
        secret = self.secret if self.informed and len(self.moves) == 2 else -1
        noise = self.np_random.random() if self.noisy else 0
        return np.array([*(*self.moves, -1, -1, -1)[:3], self.coin, secret, noise], np.float32)

    def step(self, action):
        self.moves += (int(action),)
        if len(self.moves) == 1:
            self.coin = int(self.chance and self.np_random.random() < self.heads[self.secret])
        ended, mover = len(self.moves) == 3, self.movers[len(self.moves) - 1]
        paid = self.table[self.secret, self.coin, *self.moves] if ended else np.zeros(self.players)
        info = {"to_play": self.movers[len(self.moves) % 3], "rewards": paid.tolist()}
        return self.show(), paid[mover], ended, False, info

    def belief(self, coin):
        """Each secret's probability, times that of the coin."""
        heads = np.array(self.heads)
        weights = np.ones(SECRETS) / SECRETS if self.hidden else np.eye(SECRETS)[0]
        return weights * {-1: 1, 0: 1 - heads, 1: heads}[coin]

    def solve(self, peeks=False):
        """The first player's value of each action, and how near any later choice is to a tie."""
        gaps = []

        def best(options, mover, weight):
            gaps.append(abs(options[0][mover] - options[1][mover]) / weight)
            return max(options, key=lambda returns: returns[mover])

        def parts(weights, split):
            return [x for x in (np.diag(weights) if split else [weights]) if x.any()]

        def after(weights, coin, moves):
            if len(moves) == 3:
                return weights @ self.table[:, coin, *moves]
            total = 0
            for part in parts(weights, peeks or (self.informed and len(moves) == 2)):
                options = [after(part, coin, (*moves, action)) for action in (0, 1)]
                total += best(options, self.movers[len(moves)], part.sum())
            return total

        values = [sum(after(self.belief(c), c, (a,)) for c in (0, 1))[0] for a in (0, 1)]
        return np.array(values), min(gaps)


class Redrawn(Generated):
    def resample_hidden(self, rng):
        if not (self.informed and len(self.moves) == 2):
            weights = self.belief(self.coin)
            self.secret = int(rng.choice(SECRETS, p=weights / weights.sum()))


def generated(seed, players, chance, hidden, noisy):
    return (Redrawn if hidden else Generated)(seed, players, chance, hidden, noisy)


KINDS = list(itertools.product((1, 2, 3), *[(False, True)] * 3))


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_states_that_look_alike_give_the_same_plan(kind):
    env, twin = (generated(KINDS.index(kind), *kind) for _ in range(2))
    for agent in ("auto", "rave", "gumbel"):
        view, _ = env.reset(seed=1), twin.reset(seed=2)
        planners = [mcts_rl.Planner(each, agent, simulations=60, seed=5) for each in (env, twin)]
        for move in range(3):
            vars(twin).update(copy.deepcopy(vars(env)))
            twin.np_random = np.random.default_rng(move)
            if env.hidden and not (env.informed and move == 2):
                twin.secret = (env.secret + 1) % SECRETS
            plans = [planner.plan(*view) for planner in planners]
            assert planners[0].tree(None, 0) == planners[1].tree(None, 0)
            assert plans[0].action == plans[1].action
            observation, *_, info = env.step(plans[0].action)
            view = observation, info


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_values_agree_with_enumeration(kind):
    """In a world where peeking would show, and where no later player is nearly indifferent."""
    for seed in range(10_000):
        env = generated(seed, *kind)
        exact, gap = env.solve()
        if gap > 0.3 and (not env.hidden or abs(env.solve(True)[0].max() - exact.max()) > 0.3):
            break
    else:
        pytest.fail("no such world was generated")
    # Noise spreads the simulations over many more nodes, whose values then settle slowly.
    agent, error = ("uct:c=1,outcomes=0.25", 0.2) if env.noisy else ("uct:c=0.5", 0.1)
    plan = first_plan(env, agent, simulations=10_000 if env.noisy else 4000)
    assert plan.value == pytest.approx(exact.max(), abs=error)
    assert exact[plan.action] > exact.max() - error


@pytest.mark.parametrize("kind", [kind for kind in KINDS if not kind[3]], ids=str)
def test_the_trial_tells_whether_the_planner_sees_a_secret(kind):
    assert mcts_rl.check(generated(3, *kind), seed=0).sees_hidden is False
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        assert mcts_rl.check(Generated(3, *kind), seed=0).sees_hidden is kind[2]
    assert any("resample_hidden" in str(x.message) for x in said) == (kind[2] and kind[0] > 1)


class Guess(gym.Env):
    """A secret matters at one step, to the reward or to the observation."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(2)

    def __init__(self, step, is_paid):
        self.matters_at, self.is_paid = step, is_paid

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.secret, self.steps = int(self.np_random.integers(2)), 0
        return 0, {}

    def step(self, action):
        hit, self.steps = action == self.secret and self.steps == self.matters_at, self.steps + 1
        return int(hit and not self.is_paid), hit * self.is_paid, self.steps == 30, False, {}


@pytest.mark.parametrize("is_paid", [False, True])
@pytest.mark.parametrize("step", [0, 1, 5, 25])
def test_the_trial_finds_a_secret_whenever_it_matters(step, is_paid):
    assert mcts_rl.check(Guess(step, is_paid), seed=0).sees_hidden is True


def test_the_trial_never_clears_a_noisy_world_with_a_secret():
    assert mcts_rl.check(Generated(3, 1, True, True, True), seed=0).sees_hidden is not False


def test_evaluate_and_plan_state_the_verdict(command):
    result = mcts_rl.evaluate(Generated(3, 1, False, True, False), games=2, simulations=10, seed=0)
    assert result.sees_hidden is True
    assert "sees more than the agent" in str(result)
    words = "plan", "FrozenLake-v1", "--simulations", 5, "--seed", 0
    assert command(*words, "--json").json["sees_hidden"] is False
    assert "sees no more than the agent" in command(*words).out


class HiddenCoin(gym.Env):
    """Take 0.7 now (action 1), or wait and guess a coin. Observations are only noise."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.waited = False
        self.resample_hidden(self.np_random)
        return self.np_random.random(1, np.float32), {}

    def step(self, action):
        reward = float(action == self.coin) if self.waited else 0.7 * action
        ended, self.waited = self.waited or action == 1, True
        return self.np_random.random(1, np.float32), reward, ended, False, {}

    def resample_hidden(self, rng):
        self.coin = int(rng.integers(2))


@pytest.mark.parametrize("agent", ["auto", "uct:c=3", "puct", "uct:rollouts=3"])
def test_noise_does_not_give_a_secret_away(agent):
    plan = first_plan(HiddenCoin(), agent, simulations=3000)
    assert plan.action == 1
    assert plan.values[0] == pytest.approx(0.5, abs=0.13)


class SeenCard(gym.Env):
    """North takes 0.4 (action 1) or waits. South, who sees a card, passes. North guesses it."""

    observation_space, action_space = spaces.MultiDiscrete([4, 3]), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turn, self.card = 0, int(self.np_random.integers(2))
        return np.array([0, 2]), {"to_play": 0}

    def step(self, action):
        reward = (0.4 * action, 0.0, 1.0 if action == self.card else -1.0)[self.turn]
        self.turn += 1
        shown = np.array([self.turn, self.card if self.turn == 1 else 2])
        return shown, reward, reward != 0, False, {"to_play": self.turn % 2}

    def resample_hidden(self, rng):
        self.card = self.card if self.turn == 1 else int(rng.integers(2))


def test_what_the_opponent_saw_does_not_split_the_movers_nodes():
    plan = first_plan(SeenCard(), "uct:c=3", simulations=3000)
    assert plan.action == 1
    assert plan.values[0] == pytest.approx(0, abs=0.15)


class RockPaperScissors(gym.Env):
    """The second player is not shown the first one's hand."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hand = None
        return 0, {"to_play": 0}

    def step(self, action):
        if self.hand is None:
            self.hand = action
            return 0, 0.0, False, False, {"to_play": 1}
        return 0, (0.0, 1.0, -1.0)[(action - self.hand) % 3], True, False, {"to_play": 0}


class FairHands(RockPaperScissors):
    def resample_hidden(self, rng):
        self.hand = None if self.hand is None else int(rng.integers(3))


def test_a_hidden_move_is_refused_and_the_remedy_works():
    with pytest.raises(mcts_rl.Error, match=r"not shown another's move.*resample_hidden"):
        first_plan(RockPaperScissors())
    result = mcts_rl.evaluate(FairHands(), baseline="random", games=200, simulations=20, seed=0)
    assert result.sees_hidden is False
    assert np.mean(result.agent.returns[1::2]) == pytest.approx(0, abs=0.25)


@dataclasses.dataclass(slots=True)
class Slotted:
    rng: np.random.Generator


@dataclasses.dataclass(slots=True, frozen=True)
class Frozen:
    rng: np.random.Generator


class OwnCopy(Slotted):
    def __deepcopy__(self, memo):
        return OwnCopy(copy.deepcopy(self.rng))


class Listed(list):
    def __init__(self, rng):
        super().__init__([rng])

    rng = property(lambda self: self[0])


class Shared(Slotted):
    def __deepcopy__(self, memo):
        return self


class FairCoin(gym.Env):
    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self, holder=Slotted):
        self.holder = holder

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.mint = self.holder(self.np_random)
        return 0, {}

    def step(self, action):
        return 0, float(action == self.mint.rng.integers(2)), True, False, {}


class HookedCoin(FairCoin):
    def get_state(self):
        return self.mint.rng.bit_generator.state

    def set_state(self, state):
        self.mint = Slotted(np.random.default_rng())
        self.mint.rng.bit_generator.state = state


class ReplayedCoin(FairCoin):
    def __init__(self):
        super().__init__(Shared)


@pytest.mark.parametrize(
    "make",
    [
        *(lambda holder=holder: FairCoin(holder) for holder in (Slotted, Frozen, OwnCopy, Listed)),
        HookedCoin,
        lambda: mcts_rl.Recorded(ReplayedCoin()),
    ],
)
def test_a_generator_inside_any_object_keeps_its_future(make):
    before = (env := make()).reset(seed=0) and env.unwrapped.mint.rng.bit_generator.state
    plan = first_plan(env, "uct:c=5", simulations=1000)
    assert plan.values == pytest.approx([0.5, 0.5], abs=0.1)
    assert env.unwrapped.mint.rng.bit_generator.state == before


def test_an_object_that_shares_its_generator_with_its_copies_is_refused():
    with pytest.raises(mcts_rl.Error, match="shares its random generator"):
        first_plan(FairCoin(Shared))
