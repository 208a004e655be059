"""Users' own `Rules`: the environment, search in it, and what is said of mistakes."""

import copy
import functools
import itertools
import os
import pickle
import subprocess
import sys
import textwrap

import gymnasium as gym
import numpy as np
import pyspiel
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

import mcts_rl
from mcts_rl import ENDED, CompiledEnv, Planner, Rules


class Shop(Rules):
    state = np.dtype([("stock", np.int32), ("day", np.int32)])
    params = {"days": 3, "demand": 2.0}
    action_space, observation_space = spaces.Discrete(4), spaces.Box(0, 400, (2,))

    def start(state, params, rng):
        state.stock = 1

    def step(state, params, action, rng, rewards):
        state.stock += action - rng.poisson(params.demand)
        rewards[0] = -max(state.stock, -3 * state.stock)
        state.stock = max(state.stock, 0)
        state.day += 1
        return 0 if state.day < params.days else mcts_rl.ENDED

    def observe(state, params, player, out):
        out[0], out[1] = state.stock, state.day


LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def has_line(cells, mark):
    found = False
    for a, b, c in LINES:
        found |= cells[a] == cells[b] == cells[c] == mark
    return found


class Noughts(Rules):
    players, max_return = 2, 1
    state = [("cells", np.int8, (9,)), ("size", int)]  # np.record has a `size` of its own
    action_space, observation_space = spaces.Discrete(9), spaces.Box(-1, 1, (9,), np.int8)

    def start(state, params, rng):
        pass

    def legal(state, params, mask):
        for cell in range(9):
            mask[cell] = state.cells[cell] == 0

    def step(state, params, action, rng, rewards):
        player = state.size % 2
        state.cells[action], state.size = 1 - 2 * player, state.size + 1
        if has_line(state.cells, 1 - 2 * player):
            rewards[player], rewards[1 - player] = 1, -1
            return ENDED
        return 1 - player if state.size < 9 else ENDED

    def observe(state, params, player, out):
        for cell in range(9):
            out[cell] = state.cells[cell] * (1 - 2 * player)

    def heuristic(state, params, values):
        values[0], values[1] = 0.25 * state.cells[4], -0.25 * state.cells[4]

    def action_name(self, state, action):
        return f"{'XO'[state.size % 2]}{action}"

    def text(self, state):
        return "".join(".XO"[cell] for cell in state.cells)


class Doors(Rules):
    """Listen for 0.1, open one of two doors, or leave with 0.6. Listening tells the truth."""

    state = [("prize", np.int8), ("heard", bool)]
    action_space = spaces.Discrete(4, start=-1)
    observation_space = spaces.Dict(told=spaces.Discrete(3), heard=spaces.MultiBinary(1))

    def start(state, params, rng):
        state.prize = rng.integers(2)

    def resample_hidden(state, params, player, rng):
        if not state.heard:
            state.prize = rng.integers(2)

    def step(state, params, action, rng, rewards):
        if action == -1 and not state.heard:
            state.heard, rewards[0] = True, -0.1
            return 0
        rewards[0] = 0.6 if action == 2 else action == state.prize
        return ENDED

    def observe(state, params, player, out):
        out.told, out.heard[0] = (1 + state.prize) * state.heard, state.heard


class Sharing(Rules):
    """Three players each take from a pot, in two parts that a mask limits. They share the rest."""

    players = 3
    state = [("pot", int), ("turn", int)]
    observation_space = spaces.Discrete(200)

    def __init__(self, sizes):
        self.action_space = spaces.MultiDiscrete(sizes, start=[1, 0])
        self.params = {"first": sizes[0]}

    def start(state, params, rng):
        state.pot, state.turn = 100, 1
        return 1

    def legal(state, params, mask):
        mask[:3] = True
        mask[params.first + 1] = True

    def step(state, params, action, rng, rewards):
        if not 1 <= action[0] <= 3 or action[1] != 1:
            raise ValueError("search took a masked action")
        rewards[state.turn % 3] = action[0] + action[1]
        state.pot, state.turn = state.pot - action[0] - action[1], state.turn + 1
        return state.turn % 3 if state.turn < 4 else ENDED

    def observe(state, params, player, out):
        out[0] = state.pot


class Aim(Rules):
    state = [("shots", int)]
    params = {"target": np.array([0.3, -0.5])}
    action_space, observation_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)

    def start(state, params, rng):
        pass

    def step(state, params, action, rng, rewards):
        rewards[0] = -abs(action[0] - params.target[0]) - abs(action[1] - params.target[1])
        return ENDED

    def observe(state, params, player, out):
        pass


class Dice(Rules):
    """It pays what each of the generator's methods draws."""

    players = 12
    state = [("deck", np.int16, (6,))]
    action_space, observation_space = spaces.Discrete(1), spaces.Box(0, 9, (6,))

    def start(state, params, rng):
        state.deck[:] = rng.permutation(6)

    def step(state, params, action, rng, rewards):
        rng.shuffle(state.deck)
        rewards[0], rewards[1] = rng.integers(7), rng.integers(-3, 2**40, endpoint=True)
        rewards[2], rewards[3] = rng.random(), rng.uniform(2, 3)
        rewards[4], rewards[5] = rng.normal(1, 2), rng.poisson(30.0)
        rewards[6], rewards[7] = rng.choice(state.deck), rng.choice(3, p=(0.2, 0.5, 0.3))
        rewards[8], rewards[9] = rng.binomial(10, 0.3), rng.exponential(2.0)
        rewards[10], rewards[11] = rng.integers(0, 5, 3).sum(), rng.choice((4, 8))
        return 0

    def observe(state, params, player, out):
        for card in range(6):
            out[card] = state.deck[card]


MAKERS = {
    "Shop": Shop,
    "Noughts": Noughts,
    "Doors": Doors,
    "listed parts": functools.partial(Sharing, [4, 3]),
    "sampled parts": functools.partial(Sharing, [40, 30]),
    "Aim": Aim,
}


def started(rules, seed=0, **options):
    env = CompiledEnv(rules, **options)
    return env, env.reset(seed=seed)


def course(env, seed, steps=30):
    env.action_space.seed(seed)
    seen = [env.reset(seed=seed)]
    while len(seen) < steps and not (len(seen) > 1 and seen[-1][2]):
        seen.append(env.step(env.action_space.sample()))
    return seen


@pytest.mark.parametrize("name", MAKERS)
def test_it_is_an_ordinary_environment_compiled_or_not(name):
    env, plain = CompiledEnv(MAKERS[name]()), CompiledEnv(MAKERS[name](), compiled=False)
    check_env(env, skip_render_check=True)
    for seed, other in itertools.product(range(5), (plain, copy.deepcopy(env))):
        np.testing.assert_equal(course(env, seed), course(other, seed))
    np.testing.assert_equal(course(env, 0), course(pickle.loads(pickle.dumps(env)), 0))


def test_the_generator_draws_as_numpys_does():
    ours, numpys = (course(CompiledEnv(Dice(), compiled=x), 1, 200) for x in (True, False))
    for one, other in zip(ours[1:], numpys[1:], strict=True):
        assert one[0].tolist() == other[0].tolist()
        assert one[4]["rewards"] == pytest.approx(other[4]["rewards"], rel=1e-12)


def test_search_finds_the_exact_values_of_a_world_with_chance():
    from scipy.stats import poisson

    @functools.cache
    def values(stock, days):
        lefts = [stock + action - np.arange(30) for action in range(4)]
        later = (lambda x: max(values(max(x, 0), days - 1))) if days > 1 else (lambda _: 0)
        odds = poisson.pmf(np.arange(30), 2)
        return [odds @ [later(x) - max(x, -3 * x) for x in left] for left in lefts]

    env, view = started(Shop())
    for agent in ("uct:c=0.3", "auto"):
        plan = Planner(env, agent, simulations=300_000 // 5 ** (agent == "auto"), seed=0).plan(
            *view
        )
        assert plan.action == np.argmax(values(1, 3))
        assert plan.value == pytest.approx(max(values(1, 3)), abs=0.25)


def test_proofs_agree_with_openspiels_minimax():
    from open_spiel.python.algorithms.minimax import alpha_beta_search

    game, generator = pyspiel.load_game("tic_tac_toe"), np.random.default_rng(0)
    planner = Planner(env := CompiledEnv(Noughts()), simulations=100_000, seed=0)
    for _ in range(10):
        state, _ = game.new_initial_state(), env.reset()
        for _ in range(generator.integers(2, 5)):
            state.apply_action(action := generator.choice(state.legal_actions()))
            env.step(action)
        assert planner.plan().proven == alpha_beta_search(game, state)[0]


def test_hidden_state_does_not_reach_the_plan():
    plans = []
    for prize in (0, 1):
        env, view = started(Doors())
        env.state.prize = prize
        plans.append(Planner(env, simulations=5000, seed=0).plan(*view))
    assert plans[0].values.tolist() == plans[1].values.tolist()
    assert (plans[0].action, plans[0].value) == (-1, pytest.approx(0.9, abs=0.05))
    assert mcts_rl.check(env).sees_hidden is False
    careless = type("Careless", (Doors,), {"resample_hidden": None})
    assert mcts_rl.check(CompiledEnv(careless())).sees_hidden is True


@pytest.mark.parametrize("sizes", [[4, 3], [40, 30]])
def test_several_players_take_only_allowed_parts(sizes):
    env, view = started(Sharing(sizes))
    plan = Planner(env, simulations=3000, seed=0).plan(*view)
    assert (view[1]["to_play"], plan.action.tolist(), plan.value) == (1, [3, 1], 4)
    assert env.step(plan.action)[4]["rewards"] == [0, 4, 0]


def test_continuous_actions_and_changed_parameters():
    env, view = started(Aim())
    planner = Planner(env, simulations=5000, seed=0)
    assert planner.plan(*view).action == pytest.approx([0.3, -0.5], abs=0.2)
    env.params.target = [-1, 1]
    assert planner.plan(*view).action.tolist() == [-1, 1]


def test_a_changed_parameter_drops_the_tree():
    env, view = started(Shop())
    for agent in ("uct", "auto"):
        env.params.demand, planner = 2.0, Planner(env, agent, simulations=3000, seed=0)
        assert planner.plan(*view).value < -3
        env.params.demand = 0
        assert planner.plan(*view).value > -4
        assert planner.plan(*view).action == 0


def test_wrappers_keep_the_fast_path_unless_they_change_the_world():
    env = gym.wrappers.TimeLimit(gym.wrappers.FrameStackObservation(CompiledEnv(Shop()), 2), 1)
    env.unwrapped.params.demand = 0
    assert Planner(env, "uct").plan(*env.reset()).value == -1
    assert mcts_rl.check(env).path == "compiled"
    env = gym.wrappers.TransformReward(env, lambda reward: -reward)
    found = mcts_rl.check(env)
    assert (found.path, "TransformReward" in found.reason) == ("python", True)
    assert Planner(env, "uct", simulations=200).plan(*env.reset()).value == 4


def test_names_see_the_state_and_text_renders():
    env, _ = started(Noughts(), render_mode="ansi")
    env.step(4)
    planner = Planner(env, "uctmax", simulations=500, seed=0)
    line = str(planner.plan()).partition("Line: ")[2].split()
    assert [name[0] for name in line[:3]] == ["O", "X", "O"]
    reply = planner.tree()["actions"][0]
    assert (reply["name"][0], reply["children"][0]["actions"][0]["name"][0]) == ("O", "X")
    assert env.render() == "....X...."


def test_an_opponent_plays_the_other_seats():
    env = CompiledEnv(Noughts(), opponent="uct:simulations=3000", seat=1)
    results = [course(env, seed)[-1][1] for seed in range(10)]
    assert max(results) <= 0 < results.count(-1)
    assert abs(env.reset()[0]).sum() == 1


def test_an_illegal_action_is_replaced_and_flagged(caplog):
    env, _ = started(Noughts())
    env.step(0)
    observation, *_, info = env.step(0)
    assert (observation[:2].tolist(), info["illegal_action"]) == ([1, -1], True)
    assert "illegal action" in caplog.text
    for action in (9, -1, 1.5, None):
        with pytest.raises(mcts_rl.Error, match="action"):
            env.step(action)


@pytest.mark.parametrize("spec", ["threads=2", "workers=2", "workers=2,spread=children"])
def test_several_cores_share_a_deterministic_search(spec):
    env, _ = started(Noughts())
    for action in (0, 4, 1):
        env.step(action)
    plan = Planner(env, f"uct:{spec}", simulations=4000, seed=0).plan()
    assert (plan.action, plan.simulations) == (2, 4000)
    assert plan.value == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize("spec", ["threads=2", "workers=3"])
def test_several_cores_search_a_world_with_secrets_separately(spec):
    env, view = started(Doors())
    planner = Planner(env, f"auto:{spec}", simulations=9001, seed=0)
    plan = planner.plan(*view)
    assert (plan.action, plan.simulations, plan.visits.sum()) == (-1, 9001, 9001)
    assert planner.tree()["visits"] == 9001


def test_evaluate_and_self_play(tmp_path):
    env = CompiledEnv(Noughts())
    assert mcts_rl.evaluate(env, baseline="random", games=20, simulations=500, seed=0).score > 0.8
    played = mcts_rl.self_play(env, games=60, simulations=100, seed=0, save=tmp_path / "a.npz")
    assert played.games[0].players[:3].tolist() == [0, 1, 0]
    priors = [mcts_rl.train_patterns(env, records=x).prior for x in (played, tmp_path / "a.npz")]
    weights = [Planner(env, "prior", prior=x).plan(*env.reset()).priors for x in priors]
    assert weights[0].tolist() == weights[1].tolist()
    assert weights[0].argmax() == 4


@pytest.mark.usefixtures("without_timed_trials")
def test_a_compiled_prior_gives_what_the_python_one_does():
    env, _ = started(Noughts())
    prior = mcts_rl.train_patterns(env, self_play=20, simulations=50, seed=0).prior
    wrapped = gym.wrappers.TransformObservation(env, lambda x: x, env.observation_space)
    view = wrapped.reset()
    ours, theirs = (Planner(x, simulations=50, prior=prior).plan(*view) for x in (env, wrapped))
    assert (ours.nodes > 0, theirs.nodes) == (True, None)
    assert ours.priors == pytest.approx(theirs.priors)


def test_stable_baselines_trains_on_it():
    from stable_baselines3 import PPO

    env = CompiledEnv(Shop())
    env.params.demand = 0
    model = PPO("MlpPolicy", env, learning_rate=0.003, n_steps=256, seed=0, device="cpu")
    assert model.learn(1024).predict(env.reset()[0], deterministic=True)[0] == 0


@pytest.mark.parametrize("name", ["Noughts", "listed parts", "Shop"])
@pytest.mark.usefixtures("without_timed_trials")
def test_a_network_learns_by_self_play_and_guides_compiled_search(name):
    env, view = started(MAKERS[name]())
    network = mcts_rl.train_network(env, self_play=4, generations=1, simulations=4, seed=0).prior
    view = env.reset(seed=0)
    wrapped = gym.wrappers.TransformObservation(env, lambda x: x, env.observation_space)
    ours, theirs = (
        Planner(x, "puct", simulations=50, prior=network).plan(*view) for x in (env, wrapped)
    )
    assert (ours.nodes > 0, theirs.nodes) == (True, None)
    assert ours.priors == pytest.approx(theirs.priors, abs=1e-5)


def test_functions_and_batches_guide_compiled_rules():
    env, view = started(Shop())
    sizes = []

    def values(observations):
        sizes.append(len(observations))
        return 100.0 * observations[:, 0]

    for value in (mcts_rl.Batched(values), lambda observation: 100.0 * observation[0]):
        plan = Planner(env, "uct:horizon=1", value=value, simulations=400, seed=0).plan(*view)
        assert plan.action == 3
    assert max(sizes) == 16


# Mistakes.

TEMPLATE = """
import math, random
import gymnasium as gym, numpy as np, mcts_rl
COSTS = {{1: 2.0}}

def helper(state):
    {helper}

class World(mcts_rl.Rules):
    state = [("stock", np.int32), ("grid", np.int8, (3,))]
    params = {{"rate": 0.5, "table": np.zeros(3)}}
    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Discrete(1)

    def start(state, params, rng):
        pass

    def step(state, params, action, rng, rewards):
        {line}
        return {result}

    def observe(state, params, player, out):
        pass
"""


def source(line="pass", helper="return 1", result="0"):
    return TEMPLATE.format(line=line, helper=helper, result=result)


def world_in(path, **parts):
    path.write_text(source(**parts))
    exec(compile(path.read_text(), str(path), "exec"), names := {"__name__": "mistaken"})
    return names["World"]()


@pytest.mark.parametrize(
    ("parts", "line", "advice"),
    [
        ({"line": "state.stok += 1"}, 18, "no field `stok`. The record has stock, grid"),
        ({"line": "state.stok = 1"}, 18, "stok"),
        ({"line": "helper(state)", "helper": "return state.grid[0.5]"}, 7, "index is a float"),
        ({"line": "params.rate = 1"}, 18, "Only `start` may change `params`"),
        ({"line": "params.table[0] = 1"}, 18, "Only `start` may change `params`"),
        ({"line": "rewards[0] = COSTS[1]"}, 18, "cannot use `COSTS`"),
        ({"line": "rewards[0] = missing"}, 18, "`missing` is not defined"),
        ({"line": "rewards[0] = np.random.random()"}, 18, "Draw from the argument `rng`"),
        ({"line": "rewards[0] = random.random()"}, 18, "Draw from the argument `rng`"),
        ({"line": "rewards[0] = rng.randint(3)"}, 18, "no method `randint`"),
        ({"line": "rewards[0] = state.stock[0]"}, 18, "indexes a single int32"),
        ({"line": "rewards[0] = state.grid.flat[7]"}, 18, "ravel"),
        ({"line": "rewards[0] = sum(x for x in state.grid)"}, 18, "square brackets"),
        ({"line": "helper(state)", "helper": "return helper(state)"}, 7, "calls itself"),
        ({"line": "helper(state, 2)"}, 18, "wrong arguments"),
        ({"line": "rewards = 2.0 * action"}, 18, "`rewards[:] = ...`"),
        ({"line": "state.stock = np.clip(action, 0, 5)"}, 18, "min(max(x, low), high)"),
        ({"line": "rewards[0] = rng.poisson(params.table).sum()"}, 18, "single numbers"),
        ({"line": "rewards[0] = state.grid @ params.table"}, 18, "floats of one type"),
        ({"result": "None"}, 17, "who moves next"),
        ({"result": "state.stock > 3"}, 17, "returns a bool"),
    ],
)
def test_a_typing_error_names_the_line_and_the_remedy(tmp_path, parts, line, advice):
    with pytest.raises(mcts_rl.Error) as caught:
        course(CompiledEnv(world_in(tmp_path / "mine.py", **parts)), 0)
    message = str(caught.value)
    assert f"mine.py, line {line}," in message
    assert advice in message
    assert len(message) < 400
    assert caught.value.__cause__ is None


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (
            {"line": "state.stock += 1; state.grid[state.stock // 40] = 1"},
            "line 18.*\n.*\n.*bounds",
        ),
        ({"line": "rewards[action] = 1"}, "out of bounds"),
        ({"line": "rewards[0] = state.grid[np.array([9])].sum()"}, "out of bounds"),
        ({"line": "rewards[0] = 1 // state.stock"}, "ZeroDivisionError"),
        ({"line": "rewards[0] = math.nan"}, "NaN"),
        ({"result": "1"}, "does not exist"),
        ({"line": "state.stock += 0.5 * action"}, "line 18.*\n.*\n0.5 became 0"),
        ({"line": "state.grid += 100"}, r"\[200 200 200\] became"),
    ],
)
def test_check_finds_a_fault_that_only_shows_in_play(tmp_path, parts, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        mcts_rl.check(CompiledEnv(world_in(tmp_path / "mine.py", **parts)))


def test_an_array_field_can_be_assigned_whole(tmp_path):
    line = "state.grid = 1; state.grid = state.grid + np.arange(3); rewards += state.grid[2]"
    line += "; state.grid = [4, 5, action]"
    env, _ = started(world_in(tmp_path / "mine.py", line=line))
    assert (env.step(1)[1], env.state.grid.tolist()) == (3, [4, 5, 1])


def test_a_misnamed_function_is_refused():
    rules = type("Typo", (Doors,), {"resample_hidden": None, "resample": Doors.resample_hidden})
    with pytest.raises(mcts_rl.Error, match="did you mean `resample_hidden`"):
        CompiledEnv(rules())


class Guess(Rules):
    """After a pass by player 0, player 1 guesses a card that only player 0 sees."""

    players, state = 2, [("card", int), ("turn", int)]
    action_space, observation_space = spaces.Discrete(2), spaces.MultiDiscrete([3, 2])

    def start(state, params, rng):
        state.card = rng.integers(2)

    def step(state, params, action, rng, rewards):
        state.turn += 1
        rewards[1] = state.turn == 2 and action == state.card
        rewards[0] = -rewards[1]
        return 1 if state.turn == 1 else ENDED

    def observe(state, params, player, out):
        out[0], out[1] = state.turn, state.card * (player == 0)


def test_a_secret_between_players_is_never_seen_in_silence():
    with pytest.warns(UserWarning, match="sees state that Guess hides"):
        Planner(CompiledEnv(Guess()))


def test_uncompiled_rules_fail_in_the_users_own_frame(tmp_path):
    rules = world_in(tmp_path / "mine.py", line="state.grid[3] = 1")
    env, view = started(rules, compiled=False)
    with pytest.raises(IndexError) as caught:
        Planner(env).plan(*view)
    assert "step" in [entry.name for entry in caught.traceback[-2:]]


def test_check_finds_a_field_that_overflows(tmp_path):
    rules = world_in(tmp_path / "mine.py", line="state.grid[0] += 50")
    with pytest.raises(mcts_rl.Error, match=r"line 18(.|\n)*int8"):
        mcts_rl.check(CompiledEnv(rules))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"observe": None}, "lack `observe`"),
        ({"step": lambda self, state, params, action, rng, rewards: 0}, "no `self`"),
        ({"state": [("name", "U3")]}, "state.name"),
        ({"state": [("map", float, (10**3, 10**3))]}, "in `params`"),
        ({"state": 3}, "named fields"),
        ({"params": {"ragged": [[1], [2, 3]]}}, "rectangular"),
        ({"observation_space": spaces.Text(3)}, "make it a Box"),
        ({"players": 0}, "players"),
    ],
)
def test_malformed_rules_are_refused(fault, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        CompiledEnv(type("Broken", (Shop,), fault)())


def test_rewards_must_cancel_unless_the_rules_say_otherwise():
    def step(state, params, action, rng, rewards):
        rewards[0] = rewards[1] = action
        return ENDED

    members = {"players": 2, "step": step}
    with pytest.raises(mcts_rl.Error, match="zero_sum = False"):
        Planner(started(type("Both", (Shop,), members)())[0]).plan()
    env, _ = started(type("Both", (Shop,), members | {"zero_sum": False})())
    assert Planner(env).plan().value == 3


def test_an_edit_recompiles_and_an_unchanged_cell_does_not(tmp_path):
    """The source has no file, as in a notebook."""
    program = textwrap.dedent("""
        import sys
        from numba.core import event
        exec(sys.stdin.read())
        env = mcts_rl.CompiledEnv(World())
        with event.install_recorder("numba:compile") as compiles:
            env.reset()
            print(env.step(0)[1], len(compiles.buffer) > 0)
    """)

    def run(cell):
        words, variables = [sys.executable, "-c", program], {"NUMBA_CACHE_DIR": str(tmp_path)}
        done = subprocess.run(
            words,
            input=cell,
            text=True,
            capture_output=True,
            check=True,
            env=os.environ | variables,
        )
        return done.stdout.split()

    first, edited = (source("rewards[0] = helper(state)", f"return {x}") for x in (1, 2))
    assert [run(first), run(first), run(edited)] == [
        ["1.0", "True"],
        ["1.0", "False"],
        ["2.0", "True"],
    ]


def test_a_changed_global_makes_other_code(tmp_path):
    rules = world_in(tmp_path / "mine.py", line="rewards[0] = COSTS[1]")
    for cost in (2.0, 3.0):
        type(rules).step.__globals__["COSTS"] = np.array([0, cost])
        assert course(CompiledEnv(rules), 0)[1][1] == cost
