"""Alpha-beta, traps, and the tree searches that borrow from them."""

import itertools

import gymnasium as gym
import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.minimax import alpha_beta_search
from test_games import random_positions

import mcts_rl
from mcts_rl.drivers.minimax import AlphaBeta
from mcts_rl.envs.lookup import game_of
from mcts_rl.games.position import Position
from mcts_rl.search.tree import NO_NODE, edges_of

JUDGED = ["mancala", "othello", "connect4"]


def after(position, action):
    child = Position(position.game)
    child.memory[:] = position.memory
    return child, child.play(action)


def plain(position, depth, judge):
    """Each action's value, with no pruning. A win is 2."""
    values = {}
    for action in position.legal_actions().tolist():
        child, reward = after(position, action)
        if child.over:
            values[action] = 2 * reward
        else:
            value = (
                judge(child.board) if depth == 1 else max(plain(child, depth - 1, judge).values())
            )
            values[action] = value if child.player == position.player else -value
    return values


def planned(position, spec):
    env = mcts_rl.GameEnv(position.game, opponent=None)
    env.position = position
    planner = mcts_rl.Planner(env, spec, seed=0)
    return planner.plan(), planner


def some_positions(name, step=7, games=3):
    return itertools.islice(random_positions(game_of(name), games), 0, None, step)


@pytest.mark.parametrize("order", ["true", "false"])
@pytest.mark.parametrize("name", JUDGED)
def test_it_agrees_with_plain_minimax(name, order):
    for position in some_positions(name):
        values = plain(position, 3, type(position.game).heuristic)
        plan, _ = planned(position, f"minimax:depth=3,order={order}")
        assert values[plan.action] == max(values.values())
        assert plan.value == np.clip(max(values.values()), -1, 1)
        assert planned(position, f"minimax:depth=3,order={order},nodes=9e9")[0].value == plan.value


def test_it_visits_the_nodes_that_openspiel_does():
    class Counted:
        steps = 0

        def __init__(self, state):
            self.state = state

        def __getattr__(self, name):
            return getattr(self.state, name)

        def clone(self):
            return Counted(self.state.clone())

        def apply_action(self, action):
            Counted.steps += 1
            self.state.apply_action(action)

    def judge(state):
        places = state.observation_tensor(0)
        return (places[7] - places[0]) / 48

    game = pyspiel.load_game("mancala")
    _, action = alpha_beta_search(game, Counted(game.new_initial_state()), judge, 2, 0)
    plan, _ = planned(Position(game_of("mancala")), "minimax:depth=2,order=false")
    assert (plan.nodes, plan.action) == (Counted.steps, action - 1)


def test_it_agrees_with_solved_positions(data):
    env = gym.make("mcts_rl/ConnectFour-v0", opponent=None)
    planner = mcts_rl.Planner(env, "minimax:depth=42")
    for line in next((data / "connect4").glob("Test_L3_R1*")).read_text().splitlines():
        moves, score = line.split()
        env.reset(options={"moves": moves})
        plan = planner.plan()
        assert plan.proven == np.sign(int(score))
        if plan.proven:  # a score also says how soon the game ends
            assert (44 - len(moves) - len(plan.line)) // 2 == abs(int(score))


def test_it_agrees_with_solved_othello_endgames(data):
    game = game_of("othello")
    for line in (data / "othello-ffo-1-19.obf").read_text().splitlines()[:5]:
        board, *moves = filter(None, map(str.strip, line.split(";")))
        scores = {move[:2].lower(): np.sign(int(move[3:])) for move in moves}
        plan, _ = planned(Position(game, board), "minimax:depth=60")
        assert plan.proven == scores[game.move_name(plan.action)] == max(scores.values())


def test_a_game_without_a_heuristic_is_solved():
    assert planned(Position(game_of("tictactoe")), "minimax:depth=9")[0].proven == 0


@pytest.mark.parametrize("agent", ["minimax", "uctmax", "hybrid"])
def test_a_budget_of_nodes_is_kept(agent):
    for position in some_positions("mancala"):
        plan, _ = planned(position, f"{agent}:nodes=20000")
        assert plan.nodes == 20000 or (plan.nodes < 20000 and len(position.moves) > 10)


def test_a_depth_gives_a_tree_as_many_nodes():
    position = Position(game_of("mancala"))
    tree, exact = (planned(position, f"{name}:depth=6")[0] for name in ("uctmax", "minimax"))
    assert tree.nodes == exact.nodes < planned(position, "minimax:depth=6,order=false")[0].nodes


@pytest.mark.parametrize("leaves", ["heuristic=true,expand_after=0", "rollout=random"])
def test_minimax_backups_give_each_edge_the_value_of_its_subtree(leaves):
    _, planner = planned(Position(game_of("mancala")), f"uct:backup=minimax,{leaves}")
    tree = planner._driver.tree

    def worth(node, edge):
        if edge["child"] == NO_NODE or not tree.nodes[edge["child"]]["visits"]:
            return edge["value"]
        best = max(worth(edge["child"], e) for e in edges_of(tree, edge["child"]) if e["visits"])
        return best if tree.nodes[edge["child"]]["player"] == tree.nodes[node]["player"] else -best

    edges = edges_of(tree, 0)
    assert edges["value"] == pytest.approx([worth(0, edge) for edge in edges], abs=1e-6)


@pytest.mark.parametrize("name", ["mancala", "connect4"])
def test_traps_are_the_moves_that_plain_minimax_sees_lose(name):
    search, found = AlphaBeta(game_of(name)), 0
    for position in some_positions(name, 1, 12):
        values = plain(position, 3, lambda board: 0)
        losing = [action for action, value in values.items() if value == -2]
        assert search.traps(position, 2) == (losing if len(losing) < len(values) else [])
        found += 0 < len(losing) < len(values)
    assert found


def test_the_traps_command_lists_positions_that_plan_can_open(command, tmp_path):
    words = "traps", "connect4", "--plies", 1, "--games", 9, "--agent", "random", "--seed", 0
    found = command(*words, "--json", "--plot", tmp_path / "traps.png").json
    assert sum(row["share"] * row["positions"] for row in found["by_move"]) == pytest.approx(
        len(found["traps"])
    )
    assert min(row["move"] for row in found["by_move"] if row["share"]) >= 6
    trap = found["traps"][0]
    moves = f"{trap['moves']} {trap['losing'][0]}"
    assert (
        command("plan", "connect4", "--moves", moves, "--agent", "minimax:depth=1", "--json").json[
            "proven"
        ]
        == 1
    )
    assert "these lose" in command(*words).out


@pytest.mark.parametrize(
    ("env", "agent", "cause"),
    [
        ("CartPole-v1", "minimax", "for board games"),
        ("hex", "uctmax", "no heuristic"),
        ("mancala", "minimax:c=1", "takes only"),
        ("mancala", "minimax:depth=999", "depth must be"),
        ("mancala", "thompson", "bandit environment"),
    ],
)
def test_a_misplaced_agent_is_explained(env, agent, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        mcts_rl.evaluate(env, agent=agent, games=1)


@pytest.mark.parametrize(
    ("keys", "looks_ahead"),
    [
        ("seconds=0.002", True),
        ("seconds=0.002,lookahead=0", False),
        ("seconds=0.002,gamma=0.9", False),
        ("seconds=0.002,horizon=5", False),
        ("seconds=0.002,heuristic=false", False),
        ("seconds=0.002,nodes=50", False),
        ("depth=3", False),
    ],
)
def test_hybrid_looks_ahead_in_mancala_only_by_the_clock(keys, looks_ahead):
    env = gym.make("mcts_rl/Mancala-v0")
    planner = mcts_rl.Planner(env, f"hybrid:{keys}", seed=0)
    assert planner.plan(*env.reset(seed=0)).action in range(6)
    assert bool(planner._request.config.lookahead) == looks_ahead
