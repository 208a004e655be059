"""Reading a search, and adding a kind of world or an evaluator."""

import contextlib
import json

import gymnasium as gym
import pytest
from worlds import END, Nim, Table, gamble, game

import mcts_rl
from mcts_rl.plots.trees import branches_of
from mcts_rl.priors import registry as evaluators
from mcts_rl.search.protocols import ENDED, PythonSimulator, Traits
from mcts_rl.worlds import registry as worlds
from mcts_rl.worlds.world import World


def searched(env, agent="uct", simulations=300):
    view = env.reset(seed=0)
    planner = mcts_rl.Planner(env, agent, simulations=simulations, seed=0)
    return planner, planner.plan(*view)


def levels(node):
    below = [levels(child) for entry in node["actions"] for child in entry["children"]]
    return 1 + max(below, default=0) if node["actions"] else 0


@pytest.mark.parametrize(
    ("make", "agent"),
    [
        *((lambda: game("ConnectFour"), x) for x in ("uct", "minimax", "hybrid", "random")),
        (lambda: game("ConnectFour"), "uct:threads=2"),
        (lambda: gym.make("FrozenLake-v1"), "auto"),
        (lambda: gym.make("FrozenLake-v1"), "uct"),
        (lambda: gym.make("Pendulum-v1"), "auto"),
        (Nim, "auto"),
    ],
)
def test_the_tree_is_plain_data_that_agrees_with_the_plan(make, agent):
    planner, plan = searched(make(), agent)
    tree = planner.tree(depth=3, min_visits=0)
    assert json.loads(json.dumps(tree, allow_nan=False)) == tree
    assert [entry["visits"] for entry in tree["actions"]] == sorted(plan.visits, reverse=True)
    chosen = next(x for x in tree["actions"] if x["action"] == pytest.approx(plan.action))
    assert chosen["value"] == (None if agent == "random" else pytest.approx(plan.value))


def test_depth_and_min_visits_trim_the_tree():
    planner, _ = searched(game("ConnectFour"), simulations=2000)
    assert [levels(planner.tree(depth=depth)) for depth in (0, 1, 3)] == [0, 1, 3]
    tree = planner.tree(depth=2, min_visits=40)
    (child,) = tree["actions"][0]["children"]
    assert (tree["player"], child["player"]) == (0, 1)
    assert min(entry["visits"] for entry in child["actions"]) >= 40
    assert tree["actions"][0]["value"] == pytest.approx(-child["value"], abs=0.02)


def test_each_outcome_of_chance_is_a_child():
    planner, _ = searched(Table({0: [[(0, 1), (0, 2)]], 1: [(1, END)], 2: [(2, END)]}))
    children = planner.tree()["actions"][0]["children"]
    assert sorted((x["observation"], x["value"]) for x in children) == [([1], 1), ([2], 2)]


def test_the_picture_has_a_branch_for_each_outcome():
    planner, _ = searched(Table({0: [[(0, 1), (0, 2)]], 1: [(1, END)], 2: [(2, END)]}))
    (action,) = branches_of(planner.tree())
    assert sorted((x.is_outcome, x.below[0].value) for x in action.below) == [(True, 1), (True, 2)]


def test_there_is_no_tree_before_a_plan():
    with pytest.raises(mcts_rl.Error, match="call plan first"):
        mcts_rl.Planner(gamble()).tree()


class Pile(list):
    """Nim as a list of stones, which is no kind of environment that the planner knows."""


class PileSimulator(PythonSimulator):
    def stored(self):
        return self.stones, self.player

    def load(self, stored):
        self.stones, self.player = stored

    def legal_actions(self):
        return range(min(3, self.stones))

    def observation(self):
        return self.stones

    def advance(self, action):
        mover, self.stones = self.player, self.stones - action - 1
        self.player = 1 - mover if self.stones else ENDED
        return [(1.0 if each == mover else -1.0) * (not self.stones) for each in (0, 1)]


class PileWorld(World):
    player = 0
    traits = Traits(method="tuple", action_count=3, branching=3, horizon=99, players=2)

    def __init__(self, env):
        super().__init__(env)
        self.simulator = PileSimulator()

    @staticmethod
    def accepts(env):
        return isinstance(env, Pile)

    @contextlib.contextmanager
    def visit(self, observation, info):
        self.simulator.load((len(self.env), 0))
        yield


def test_a_new_kind_of_world_takes_one_line_to_register(monkeypatch):
    monkeypatch.setattr(worlds, "WORLDS", [*worlds.WORLDS, PileWorld])
    plan = mcts_rl.Planner(Pile("o" * 7), seed=0).plan()
    assert (plan.action, plan.proven) == (2, 1)


class NimTheory:
    def priors(self, simulator, actions, count, out):
        out[:count] = 1 / count

    def evaluate(self, simulator, player, steps_left, moves, returns):
        returns[player] = 1 if simulator.observation() % 4 else -1
        returns[1 - player] = -returns[player]
        return 0


def test_a_new_evaluator_takes_one_line_to_register(monkeypatch):
    monkeypatch.setattr(evaluators, "EVALUATORS", [lambda *_: NimTheory(), *evaluators.EVALUATORS])
    assert searched(Nim(26), simulations=3)[1].values.tolist() == [-1, 1, -1]
