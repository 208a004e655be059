"""What one sequence of moves passes on to another: transpositions, GRAVE and n-grams."""

import gymnasium as gym
import numpy as np
import pytest
from worlds import Nim, first_plan, game

import mcts_rl
from mcts_rl.drivers.minimax import AlphaBeta
from mcts_rl.search.tree import children_of


class Ring(mcts_rl.Rules):
    """Its states come round again, and two ways to one state may pay differently."""

    state = np.dtype([("place", np.int32)])
    action_space, observation_space = gym.spaces.Discrete(3), gym.spaces.Box(0, 4, (1,))

    def start(state, params, rng):
        state.place = 0

    def step(state, params, action, rng, rewards):
        rewards[0] = (7 * state.place + 3 * action) % 5 - 1
        state.place = (state.place + min(action, 1) * 2 + 1) % 5
        return 0

    def observe(state, params, player, out):
        out[0] = state.place


def tree_of(planner):
    return planner._driver.tree


def test_transpositions_prove_tic_tac_toe_with_fewer_nodes():
    sizes = []
    for shares in ("false", "true"):
        spec = f"uct:solver=true,settle=true,transpositions={shares}"
        planner = mcts_rl.Planner(game("TicTacToe"), spec, simulations=10**6, seed=0)
        assert planner.plan().proven == 0
        sizes.append(tree_of(planner).used["nodes"])
    assert sizes[1] < min(4520, sizes[0] / 2)  # the game has 4,520 unfinished positions


@pytest.mark.parametrize("backup", ["mean", "mixed"])
def test_a_reused_graph_keeps_its_proofs_right(backup):
    spec, proofs = f"uct:solver=true,transpositions=true,backup={backup}", 0
    for seed in range(6):
        env = game("Mancala", pits=4, stones=2)
        position, planner = env.unwrapped.position, mcts_rl.Planner(env, spec, seed=seed)
        textbook = AlphaBeta(position.game)
        while not position.over:
            plan, tree = planner.plan(), tree_of(planner)
            for node in range(tree.used["nodes"]):
                assert {tree.plies[x] for x in children_of(tree, node)} <= {tree.plies[node] + 1}
            if plan.proven is not None:
                assert plan.proven == textbook.search(position, None, 10**8, None).proven
                proofs += 1
            env.step(plan.action)
    assert proofs > 20


def test_a_world_with_cycles_gets_its_exact_optimum():
    values = np.zeros(5)
    for _ in range(12):
        place, action = np.ogrid[:5, :3]
        after = (place + np.minimum(action, 1) * 2 + 1) % 5
        values = ((7 * place + 3 * action) % 5 - 1 + values[after]).max(axis=1)
    spec = "uct:transpositions=true,backup=max,final=mean,horizon=12"
    assert first_plan(mcts_rl.CompiledEnv(Ring()), spec, simulations=5000).value == values[0]


@pytest.mark.parametrize(
    ("name", "agent", "baseline", "options"),
    [("othello", "uct:ngrams=0.7", "uct", {}), ("hex", "rave:grave=20", "uct", {"size": 7})],
)
def test_they_gain_at_equal_simulations(name, agent, baseline, options):
    sides = {"agent": agent, "baseline": baseline, "options": options}
    assert mcts_rl.evaluate(name, **sides, games=40, simulations=200, seed=0).interval[0] > 0.5


def test_a_young_node_borrows_and_an_old_one_has_its_own_table():
    planner = mcts_rl.Planner(game("Hex", size=5), "rave:grave=30", simulations=2000, seed=0)
    planner.plan()
    tree = tree_of(planner)
    nodes, has_table = tree.nodes[: tree.used["nodes"]], tree.table_of[: tree.used["nodes"]] >= 0
    assert np.array_equal(has_table, nodes["visits"] > 30)
    assert 1 < has_table.sum() < len(nodes)
    young = nodes[(nodes["visits"] > 0) & (nodes["visits"] < 4)]
    assert np.median(tree.edges[young["first_edge"]]["rave_visits"]) > 10


@pytest.mark.parametrize("spec", ["rave:grave=10", "uct:ngrams=0.5"])
def test_they_serve_a_python_world_and_a_reset_forgets_them(spec):
    env = Nim()
    view, plans = env.reset(seed=0), []
    planner = mcts_rl.Planner(env, spec, simulations=1500)
    for _ in range(3):
        planner.reset(seed=0)
        plans.append(planner.plan(*view))
    assert plans[1].visits.tolist() == plans[2].visits.tolist()
    assert (
        plans[1].action
        == mcts_rl.Planner(env, "uct:solver=true", simulations=20_000).plan(*view).action
    )


@pytest.mark.parametrize(
    ("name", "spec", "cause"),
    [
        ("mcts_rl/2048-v0", "uct:transpositions=true", "no chance"),
        ("mcts_rl/Othello-v0", "uct:transpositions=true,threads=2", "one core"),
        ("mcts_rl/Othello-v0", "uct:grave=5", "needs RAVE"),
        ("mcts_rl/Othello-v0", "puct:ngrams=0.5", "add rollout=random"),
        ("Pendulum-v1", "uct:ngrams=0.5", "listed actions"),
    ],
)
def test_what_cannot_work_is_refused(name, spec, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        first_plan(gym.make(name), spec)
