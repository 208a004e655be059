"""Each technique of the search, against its formula or a solved position."""

import functools
import math

import numpy as np
import pyspiel
import pytest
from hypothesis import given
from hypothesis import strategies as st
from worlds import END, Table, bandit, first_plan, game

import mcts_rl
from mcts_rl.compile.jit import new_record
from mcts_rl.search import phases
from mcts_rl.search.protocols import ENDED, set_zero_sum
from mcts_rl.search.tree import ROOT, SETTINGS, children_of, edges_of, new_tree

REWARDS, PRIOR = np.array([0.0, 0.31, 1.0, 0.83]), np.array([0.4, 0.3, 0.1, 0.2])

ALGORITHMS = {
    "uct": "uct:c=0.7",
    "ucb1-tuned": "uct:selection=ucb1-tuned,c=1",
    "puct": "uct:selection=puct,c=1,prior=PRIOR,rollout=prior",
    "bias": "uct:c=0.7,bias=5,prior=PRIOR",
    "rave": "uct:c=0.3,rave=50",
    "blend": "uct:c=0.3,rave=50,blend=5,prior=PRIOR",
    "growth": "uct:c=0.7,expand_after=3,widen=0.3,rollouts=2,prior=PRIOR",
    "solver": "uct:c=0.7,solver=true",
}


def searched(env, agent, simulations):
    planner = mcts_rl.Planner(env, agent, simulations=simulations, seed=0)
    return planner.plan(), planner._driver.tree


@pytest.mark.parametrize(
    ("keys", "bonus"),
    [
        ("c=0.8", lambda n, total: 0.8 * np.sqrt(np.log(total + 1) / n)),
        ("c=0.8,bias=9", lambda n, t: 0.8 * np.sqrt(np.log(t + 1) / n) + 9 * PRIOR / (n + 1)),
        ("selection=puct,c=3", lambda n, total: 3 * PRIOR * np.sqrt(total + 1) / (n + 1)),
        (
            "selection=ucb1-tuned,c=2",
            lambda n, t: 2 * np.sqrt((r := np.log(t + 1) / n) * np.minimum(0.25, np.sqrt(2 * r))),
        ),
    ],
)
def test_each_simulation_follows_the_selection_formula(keys, bonus):
    env = bandit(*REWARDS)
    env.reset()
    planner = mcts_rl.Planner(env, f"uct:{keys}", prior=lambda _: PRIOR, simulations=1)
    visits = planner.plan(0).visits
    for _ in range(600):
        before, visits = visits, planner.plan(0).visits
        if before.all():
            assert (visits - before).argmax() == (REWARDS + bonus(before, before.sum())).argmax()
    assert visits.all()


def test_ties_break_at_random():
    for agent in ("uct", "puct", "rave"):
        plans = [first_plan(bandit(1, 1, 1), agent, seed, simulations=6) for seed in range(60)]
        assert np.bincount([plan.action for plan in plans]).min() >= 10


class Script:
    """A two-player simulator over `moves[state] = (player, [(reward, next state), ...])`."""

    def __init__(self, moves, rollout=(0.0, [])):
        self.moves, self.rollout, self.state, self.slots, self.rollouts = moves, rollout, 0, {}, 0

    def save(self, slot):
        self.slots[slot] = self.state

    def restore(self, slot):
        self.state = self.slots[slot]

    def sample_root(self):
        self.restore(ROOT)

    def legal(self, actions):
        count = len(self.moves[self.state][1])
        actions[:count] = range(count)
        return count

    def step(self, action, rewards):
        mover, moves = self.moves[self.state]
        reward, self.state = moves[action]
        set_zero_sum(rewards, mover, reward)
        return self.moves[self.state][0] if self.state in self.moves else ENDED

    def priors(self, simulator, actions, count, out):
        out[:count] = np.linspace(1, 0.5, count)

    def evaluate(self, simulator, player, steps_left, moves, returns):
        value, played = self.rollout
        moves[: len(played)] = [2 * action + player for action, player in played]
        set_zero_sum(returns, player, value)
        self.rollouts += 1
        return len(played)

    def search(self, count, **settings):
        usual = {"c": 1, "gamma": 1, "horizon": 20, "expand_after": 1, "rollouts": 1}
        usual |= {"deterministic": True, "zero_sum": True, "player_bits": 1, "max_return": np.inf}
        tree = new_tree(new_record(SETTINGS, **usual | settings), 500, 5000, 6, 2)
        phases.expand(tree, self, self, 0, self.moves[0][0])
        phases.simulate(tree, self, self, count, count)
        return tree


def test_rave_credits_a_move_only_to_the_player_who_played_it_first():
    moves = {0: (0, [(0, 1)] * 5), 1: (1, [(0, END)] * 5)}
    rollout = [(1, 1), (2, 0), (2, 1), (1, 0), (3, 0), (3, 0)]  # (action, player)
    edges = edges_of(Script(moves, (-1.0, rollout)).search(1, rave=10), ROOT)
    assert edges["rave_visits"].tolist() == [1, 0, 1, 1, 0]
    assert edges["rave_value"].tolist() == [1, 0, 1, 1, 0]


def test_the_prior_leads_the_blend_then_rave_then_the_mean():
    from mcts_rl.search.selection import blend
    from mcts_rl.search.tree import EDGE

    def shares(visits):
        def part(mean, rave, prior):
            fields = {"visits": visits, "rave_visits": 20 * visits, "rave_value": rave}
            edge = np.rec.array(new_record(EDGE, value=mean, **fields)[None])[0]
            return blend(edge, prior, 300, 10)[0]

        return np.array([part(*unit) for unit in np.eye(3)])

    assert [shares(visits).argmax() for visits in (0, 10, 10_000)] == [2, 1, 0]
    assert shares(10).sum() == pytest.approx(1)
    assert shares(10**6)[0] > 0.999


def test_a_player_who_moves_twice_keeps_the_sign():
    moves = {0: (0, [(0, 1), (0, END)]), 1: (0, [(1, END), (-1, END)])}
    assert Script(moves).search(20, solver=True).nodes[ROOT]["lower"] == 1
    moves[1] = (1, moves[1][1])
    assert Script(moves).search(20, solver=True).nodes[ROOT]["upper"] == 0


@given(st.integers(0, 10**6), st.sampled_from([1.0, 0.5]))
def test_the_solver_finds_the_minimax_value_of_any_small_tree(seed, gamma):
    generator = np.random.default_rng(seed)
    moves = {}
    for state in range(7):
        targets = generator.integers(state + 1, 10, generator.integers(1, 4)).tolist()
        moves[state] = int(generator.integers(2)), [(generator.integers(-3, 4), t) for t in targets]

    def worth(state, player):
        if state not in moves:
            return 0
        mover, choices = moves[state]
        best = max(reward + gamma * worth(after, mover) for reward, after in choices)
        return best if mover == player else -best

    root = Script(moves).search(600, solver=True, gamma=gamma).nodes[ROOT]
    assert root["lower"] == root["upper"] == worth(0, moves[0][0])


def test_the_solver_agrees_with_openspiel_on_tic_tac_toe():
    @functools.cache
    def worth(history):
        state = pyspiel.load_game("tic_tac_toe").new_initial_state()
        for action in history:
            state.apply_action(action)
        if state.is_terminal():
            return state.returns()[len(history) % 2]
        return max(-worth((*history, action)) for action in state.legal_actions())

    generator = np.random.default_rng(0)
    for _ in range(30):
        env, history = game("TicTacToe"), tuple(generator.permutation(9)[:3].tolist())
        for action in history:
            env.step(action)
        plan = searched(env, "auto", 3000)[0]
        assert plan.proven == plan.value == worth(history) == -worth((*history, plan.action))


def test_pure_uct_proves_nothing():
    plan = searched(game("TicTacToe", "a1 a2 b1 b2"), "uct", 2000)[0]
    assert (plan.action, plan.proven) == (2, None)


def test_a_winner_hurries_and_a_loser_delays():
    assert searched(game("TicTacToe", "a1 a2 b1 b3 b2 c3"), "auto", 500)[0].line == (2,)
    plan = searched(game("TicTacToe", "a1 b1 a2"), "auto", 5000)[0]
    assert (plan.proven, plan.action) == (-1, 6)


def test_solved_connect_four_endgames(data):
    proofs = 0
    for line in (data / "connect4" / "Test_L3_R1").read_text().splitlines()[:100]:
        moves, score = line.split()
        plan = searched(game("ConnectFour", moves), "auto", 30_000)[0]
        assert plan.proven in (None, np.sign(int(score)))
        proofs += plan.proven is not None
    assert proofs >= 90


def test_an_edge_is_expanded_only_after_its_threshold():
    for threshold in (1, 5):
        tree = searched(game("Othello"), f"uct:expand_after={threshold}", 500)[1]
        edges = tree.edges[: tree.used["edges"]]
        assert ((edges["child"] >= 0) == (edges["visits"] > threshold)).all()


@pytest.mark.parametrize("simulations", [1, 4, 5, 30, 100])
def test_widening_admits_moves_in_the_order_of_the_prior(simulations):
    prior = np.random.default_rng(0).permutation(20) + 1.0
    plan = first_plan(
        bandit(*[0] * 20), "uct:widen=0.5", prior=lambda _: prior, simulations=simulations
    )
    width = math.ceil(math.sqrt(simulations))
    assert set(np.flatnonzero(plan.visits)) == set(np.argsort(-prior)[:width])


def test_a_leaf_takes_the_mean_of_its_rollouts():
    script = Script({0: (0, [(0, 1)]), 1: (1, [(0, END)])}, (0.25, []))
    edge = edges_of(script.search(1, rollouts=7), ROOT)[0]
    assert (script.rollouts, edge["visits"], edge["value"]) == (7, 1, -0.25)
    one, many = (
        [
            first_plan(game("Othello"), f"uct:rollouts={k}", seed, simulations=1).value
            for seed in range(30)
        ]
        for k in (1, 100)
    )
    assert np.std(many) < np.std(one) / 5


@pytest.mark.parametrize("sharpen", [1, 2])
def test_heavy_rollouts_draw_moves_with_the_priors_probabilities(sharpen, fixtures):
    """The mean of many rollouts must be the exact expected result of playing by the prior."""
    path = fixtures / "prior-v1.safetensors"

    def expected(moves):
        env = game("TicTacToe", moves)
        plan, total = mcts_rl.Planner(env, "prior", prior=path).plan(), 0.0
        chances = plan.priors**sharpen
        for action, chance in zip(plan.actions, chances / chances.sum(), strict=True):
            line = f"{moves} {env.unwrapped.position.game.move_name(action)}"
            _, reward, ended, _, _ = game("TicTacToe", moves).step(action)
            total += chance * (reward if ended else -expected(line))
        return total

    def estimate(rollout):
        agent = f"uct:rollout={rollout},sharpen={sharpen},rollouts=20000,simulations=1"
        return mcts_rl.Planner(game("TicTacToe", "a1 b2 c3 b1"), agent, prior=path, seed=0).plan()

    heavy, light = estimate("prior"), estimate("random")
    tried = f"{'abc'[heavy.action % 3]}{heavy.action // 3 + 1}"
    assert heavy.value == pytest.approx(-expected(f"a1 b2 c3 b1 {tried}"), abs=0.02)
    assert abs(heavy.value - light.value) > 0.05


def test_budgets():
    env = game("ConnectFour")
    assert mcts_rl.Planner(env, "uct").plan().simulations == 1000
    assert mcts_rl.Planner(env, "uct", simulations=77, seconds=1e6).plan().simulations == 77
    assert 1 <= mcts_rl.Planner(env, simulations=10**12, seconds=0.01).plan().simulations < 10**12


def test_settling_stops_early_without_changing_the_move():
    for moves in ("4 4 3", "4 4 4 4 3", "1 7 1 7 1"):
        full = searched(game("ConnectFour", moves), "uct", 5000)[0]
        early = searched(game("ConnectFour", moves), "uct:settle=true", 5000)[0]
        assert early.action == full.action
        assert early.simulations < full.simulations == 5000


def test_the_final_move_by_visits_mean_or_upper_bound():
    def choice(final):
        agent, prior = f"puct:c=40,final={final}", [0.9, 0.09, 0.01]
        return first_plan(bandit(0, 1, 0.9), agent, prior=lambda _: prior, simulations=200).action

    assert [choice(final) for final in ("visits", "mean", "ucb")] == [0, 1, 2]


def describe(tree, node, depth):
    lines = []
    for edge in sorted(edges_of(tree, node), key=lambda edge: edge["action"]):
        if edge["visits"]:
            lines.append(f"{edge['action']}: {edge['visits']} visits, value {edge['value']:+.3f}")
            if edge["child"] >= 0 and depth > 1:
                lines += [f"  {line}" for line in describe(tree, edge["child"], depth - 1)]
    return lines


def test_reuse_keeps_exactly_the_subtree():
    env = game("Othello")
    planner = mcts_rl.Planner(env, "uct", simulations=3000, seed=0)
    line, tree, node = planner.plan().line[:2], planner._driver.tree, ROOT
    for action in line:
        env.step(action)
        node = next(edge["child"] for edge in edges_of(tree, node) if edge["action"] == action)
    subtree, kept = describe(tree, node, 99), tree.nodes[node]["visits"]
    with planner._world.visit(None, None):
        planner._driver.move_root(None)
    assert describe(tree, ROOT, 99) == subtree
    assert planner.plan().visits.sum() == kept + 3000
    env.reset()
    assert planner.plan().visits.sum() == 3000
    planner.reset()
    assert planner.plan().visits.sum() == 3000


@pytest.mark.parametrize("key", ["reuse=false", "horizon=9"])
def test_reuse_can_be_off(key):
    planner = mcts_rl.Planner(game("Othello"), f"uct:{key}", simulations=100)
    assert [planner.plan().visits.sum() for _ in range(2)] == [100, 100]


def test_at_the_memory_cap_the_search_goes_on():
    plan, tree = searched(game("ConnectFour", "1 7 1 7 1"), "uct:memory=0.02", 20_000)
    assert tree.nodes.nbytes + tree.edges.nbytes <= 0.02 * 2**20
    assert tree.used["nodes"] >= len(tree.nodes) - 1
    assert (plan.visits.sum(), plan.action) == (20_000, 0)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_committed_tree_still_grows(name, fixtures, matches_fixture):
    agent = ALGORITHMS[name].replace("PRIOR", f'"{fixtures / "prior-v1.safetensors"}"')
    tree = searched(game("TicTacToe", "a1"), agent, 60)[1]
    assert matches_fixture(f"trees/{name}.txt", "\n".join(describe(tree, ROOT, 2)) + "\n")


@given(
    st.sampled_from([("TicTacToe", {}), ("ConnectFour", {}), ("Othello", {"size": 4})]),
    st.builds(
        mcts_rl.SearchConfig,
        simulations=st.integers(1, 300),
        selection=st.sampled_from(["ucb1", "ucb1-tuned", "puct"]),
        c=st.sampled_from([0, 1]),
        **dict.fromkeys(["rave", "blend", "bias", "widen"], st.sampled_from([0, 0.5])),
        **dict.fromkeys(["expand_after", "rollouts"], st.integers(1, 3)),
        **dict.fromkeys(["solver", "settle", "reuse"], st.booleans()),
        rollout=st.sampled_from(["random", "none"]),
        final=st.sampled_from(["visits", "mean", "ucb"]),
        gamma=st.sampled_from([1, 0.9]),
        horizon=st.sampled_from([None, 1, 4]),
        memory=st.sampled_from([0.01, 1]),
    ),
)
def test_any_settings_play_a_legal_game_with_a_sound_tree(kind, config):
    env = game(kind[0], **kind[1])
    planner, ended = mcts_rl.Planner(env, config, seed=0), False
    while not ended:
        plan, tree = planner.plan(), planner._driver.tree
        assert -1 <= plan.value <= 1
        assert plan.actions.tolist() == np.flatnonzero(env.unwrapped.action_masks()).tolist()
        nodes = range(tree.used["nodes"])
        assert sorted(child for node in nodes for child in children_of(tree, node)) == list(
            nodes[1:]
        )
        assert all(tree.nodes[n]["visits"] == edges_of(tree, n)["visits"].sum() for n in nodes)
        _, _, ended, _, info = env.step(plan.action)
        assert not info["illegal_action"]


def test_discount_and_horizon():
    env = Table({0: [(1, END), (0, 1)], 1: [(3, END), (3, END)]})
    assert first_plan(env, "uct").action == 1
    assert first_plan(env, "uct:gamma=0.25").values.tolist() == [1, 0.75]
    assert first_plan(env, "uct:horizon=1").values.tolist() == [1, 0]
