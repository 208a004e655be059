"""One search on several threads or workers, without a cluster."""

import gymnasium as gym
import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.minimax import alpha_beta_search

import mcts_rl
from mcts_rl.search.budget import divide
from mcts_rl.search.exchange import SyncState
from mcts_rl.search.map_reduce import weigh_leaves
from mcts_rl.search.tree import NO_NODE, ROOT, edges_of

SPREADS = ["workers=3", "workers=3,exchanges=0", "workers=2,threads=2"]
SPREADS += [f"workers=3,spread={way},batch=5,rollouts=4" for way in ("children", "leaves")]


@pytest.fixture(autouse=True)
def _four_cores(monkeypatch):
    monkeypatch.setattr("mcts_rl.drivers.threads.core_count", lambda: 4)


def game(name="ConnectFour", moves=""):
    env = gym.make(f"mcts_rl/{name}-v0", opponent=None)
    env.reset(options={"moves": moves})
    return env


def assert_sound(planner):
    """Each node holds the sum of its edges' visits, and the state that its move leads to."""
    tree, world = planner._driver.tree, planner._world
    slots, kind = world.simulator.slots, world.traits.rules
    for index in range(tree.used["nodes"]):
        edges = edges_of(tree, index)
        assert tree.nodes[index]["visits"] == edges["visits"].sum()
        assert (edges["visits"] >= 0).all()
        assert (np.abs(edges["value"]) < 1 + 1e-6).all()
        for edge in edges[edges["child"] != NO_NODE]:
            board = slots[index].copy()
            type(kind).play(board.view(kind.board)[0], int(edge["action"]))
            assert (board == slots[edge["child"]]).all()


def test_shares_add_up_and_none_is_empty():
    for total in range(1, 40):
        for count in range(1, 9):
            shares = divide(total, count)
            assert sum(shares) == total
            assert 1 <= min(shares) >= max(shares) - 1


@pytest.mark.parametrize("agent", ["uct", "auto", "rave:rollouts=3", "uct:memory=0.05"])
def test_threads_lose_no_visit_and_leave_no_virtual_loss(agent):
    planner = mcts_rl.Planner(game(), agent, simulations=20_001, threads=3, seed=1)
    plan = planner.plan()
    assert plan.simulations == plan.visits.sum() == 20_001
    assert_sound(planner)
    if "auto" not in agent:  # the solver's backups give a node other returns than its edges
        root = planner._driver.tree.nodes[ROOT]
        assert plan.visits @ plan.values / 20_001 == pytest.approx(root["value"], abs=1e-6)


@pytest.mark.parametrize("agent", ["uct", "auto:memory=1", "uct:expand_after=0,memory=1"])
def test_bursts_keep_each_return_with_its_player(agent, monkeypatch):
    """In Mancala a player may move twice. A full tree grows again once its root has moved."""
    monkeypatch.setattr("mcts_rl.drivers.threads._BURST_SECONDS", 1.0)
    env = game("Mancala")
    planner = mcts_rl.Planner(env, agent, simulations=20_000, threads=2, seed=1)
    for _ in range(3):
        plan, tree = planner.plan(), planner._driver.tree
        assert tree.used["nodes"] > 1000
        assert_sound(planner)
        edges = edges_of(tree, ROOT)
        for edge in edges[edges["child"] != NO_NODE]:
            child = tree.nodes[edge["child"]]
            sign = 1 if child["player"] == tree.nodes[ROOT]["player"] else -1
            as_leaf = edge["visits"] * edge["value"] - sign * child["visits"] * child["value"]
            assert abs(as_leaf) <= edge["visits"] - child["visits"] + 1e-6
        env.step(plan.action)


@pytest.mark.parametrize("how", SPREADS)
def test_workers_spend_the_budget_exactly_and_repeat(how):
    env, plans = game(), []
    planners = [mcts_rl.Planner(env, f"uct:{how}", simulations=997, seed=2) for _ in range(2)]
    for _ in range(4):
        plans = [planner.plan() for planner in planners]
        assert plans[0].simulations == 997
        assert "threads" in how or plans[0].visits.tolist() == plans[1].visits.tolist()
        env.step(plans[0].action)
    assert plans[0].visits.sum() > 997  # some are kept from the move before
    assert_sound(planners[0])


@pytest.mark.parametrize("how", ["threads=2", *SPREADS])
@pytest.mark.parametrize("budget", [{"simulations": 1}, {"seconds": 1e-6}, {"seconds": 0.02}])
def test_any_budget_gives_a_tried_move(how, budget):
    plan = mcts_rl.Planner(game(), f"uct:{how}", **budget).plan()
    assert plan.visits[plan.action] >= 1


def test_leaves_drawn_at_random_find_a_win_in_one():
    plan = mcts_rl.Planner(
        game(moves="4 1 4 1 4 1"), "uct:workers=2,spread=leaves,final=mean"
    ).plan()
    assert (plan.action, plan.value) == (3, 1)


def test_leaves_are_weighed_by_their_returns_when_these_have_no_known_bound():
    planner = mcts_rl.Planner(game(moves="4 1 4 1 4 1"), "uct:workers=2,spread=leaves,c=0")
    planner.plan()
    tree = planner._driver.tree
    weigh_leaves(tree, bounded := np.empty(tree.used["edges"]))
    tree.settings["max_return"] = np.inf
    weigh_leaves(tree, unbounded := np.empty(tree.used["edges"]))
    assert bounded.tolist() == unbounded.tolist()
    assert bounded.max() > 0.5


@pytest.mark.parametrize("how", ["threads=2", *SPREADS[:-1]])
def test_the_win_is_found(how):
    plan = mcts_rl.Planner(game(moves="4 4 3 3"), f"uct:{how}", simulations=30_000, seed=3).plan()
    assert plan.action in (1, 4)


@pytest.mark.parametrize("how", ["threads=3", *SPREADS[:2]])
def test_proofs_agree_with_openspiel(how):
    generator, rules = np.random.default_rng(4), pyspiel.load_game("tic_tac_toe")
    env = game("TicTacToe")
    planner = mcts_rl.Planner(env, f"uct:solver=true,{how}", simulations=9000, seed=4)
    for _ in range(12):
        env.reset()
        state = rules.new_initial_state()
        for action in generator.permutation(9)[:3].tolist():
            env.step(action)
            state.apply_action(action)
        value, _ = alpha_beta_search(rules, state, maximizing_player_id=state.current_player())
        assert planner.plan().proven == value


def test_after_an_exchange_every_tree_counts_each_simulation_once():
    planner = mcts_rl.Planner(game(), "uct:workers=4,exchanges=2", simulations=6000, seed=5)
    plan, search = planner.plan(), planner._driver
    for index, member in enumerate(search._actors._members):
        member._read(search._pending[index])
        member._sync.remove_noise()
        edges = np.sort(edges_of(member._search.tree, ROOT), order="action")
        assert edges["visits"].tolist() == plan.visits.tolist()
        assert edges["value"] == pytest.approx(plan.values)


def test_a_full_report_rebuilds_the_tree():
    sender, receiver = (mcts_rl.Planner(game(), "uct", simulations=n, seed=n) for n in (3000, 1))
    plan, _ = sender.plan(), receiver.plan()
    receiver._driver.forget()
    with receiver._world.visit(None, None):
        receiver._driver.begin(np.random.default_rng(0))
    states = [
        SyncState(p._driver.tree, p._world.simulator, p._driver.evaluator)
        for p in (sender, receiver)
    ]
    states[1].absorb(rows := states[0].report(1), is_news=True)
    assert sorted(states[1].report(1)["visits"]) == sorted(rows["visits"])
    assert states[0].report(1)["visits"].tolist() == [0] * len(plan.actions)
    assert_sound(receiver)


@pytest.mark.parametrize(
    ("env", "agent", "words"),
    [
        ("FrozenLake-v1", "uct:workers=2,spread=leaves", "no chance"),
        ("mcts_rl/Trajectory-v0", "auto:workers=2", "workers is not for .* a mission"),
        ("mcts_rl/Mancala-v0", "uctmax:threads=2", "uctmax searches on one core"),
        ("mcts_rl/Mancala-v0", "gumbel:workers=2", "gumbel searches on one core"),
        ("mcts_rl/Mancala-v0", "uct:spread=leaves", "give workers"),
        ("mcts_rl/Mancala-v0", "uct:workers=2,spread=leafs", "did you mean leaves"),
        ("mcts_rl/Mancala-v0", "rave:workers=2,spread=leaves", "neither rave"),
        ("mcts_rl/Mancala-v0", "uct:workers=0", "workers must be"),
    ],
)
def test_what_cannot_be_shared_is_refused(env, agent, words):
    with pytest.raises(mcts_rl.Error, match=words):
        mcts_rl.Planner(gym.make(env), agent)
