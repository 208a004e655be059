"""Reviews of recorded games and episodes."""

import functools

import gymnasium as gym
import matplotlib.image
import numpy as np
import pytest
from sgfmill import sgf

import mcts_rl

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


@functools.cache
def solved(moves):
    """Tic-tac-toe, for the player to move."""
    if any(set(line) <= set(moves[::-2]) for line in LINES):
        return -1
    return max((-solved((*moves, x)) for x in range(9) if x not in moves), default=0)


@pytest.mark.parametrize("game", [1, 2, 3])
def test_each_loss_is_the_solved_one(game):
    records = mcts_rl.self_play("tictactoe", agent="random", games=3, seed=1)
    found = mcts_rl.review("tictactoe", records, game=game, simulations=30_000, seed=0)
    moves = records.games[game - 1].moves
    assert [(own.value, own.loss) for own in found.moves] == [
        (solved(moves[:n]), solved(moves[:n]) + solved(moves[: n + 1])) for n in range(len(moves))
    ]
    assert all(own.proven for own in found.moves)


def test_the_command_names_the_blunder_and_draws_it(command, tmp_path):
    (path := tmp_path / "games.txt").write_text("1 2\n4 1 4 1 4 2 4\n")
    words = "review", "connect4", path, "--game", 2, "--simulations", 300, "--seed", 0
    moves = command(*words, "--json").json["moves"]
    assert [own["move"] for own in moves] == list("4141424")
    assert moves[-1] | {"best": "4", "value": 1, "loss": 0} == moves[-1]
    assert moves[5]["value"] - moves[5]["loss"] == pytest.approx(-1)
    assert command(*words, "--json", "--jobs", 2).json["moves"] == moves
    assert "mistake" in command(*words, "--plot", tmp_path / "p.png").out
    assert matplotlib.image.imread(tmp_path / "p.png").std() > 0.05
    assert "only 2" in command("review", "connect4", path, "--game", 3).err
    assert "for go and hex" in command(*words, "--out", tmp_path / "r.sgf").err


GAME = (
    "Dear reader\n(;GM[1]SZ[5]KM[0.5]CA[GB2312]PB[<b>黑]XY[kept]C[a \\] note];B[aa]C[mine]"
    "(;W[cc];B[ae]TR[cc];W[ee];B[];W[])(;W[bb]C[side line]))(;GM[1]SZ[9];B[ee])"
)


def properties(node):
    own = {(name, tuple(node.get_raw_list(name))) for name in node.properties() if name != "C"}
    return own.union(*map(properties, node))


def test_the_copy_of_an_sgf_only_gains(command, tmp_path):
    (path := tmp_path / "game.sgf").write_bytes(GAME.encode("gb2312"))
    words = "review", "go", path, "--simulations", 2000, "--seed", 0
    assert "is an input" in command(*words, "--out", path).err
    assert "<b>黑" in command(*words, "--out", tmp_path / "out.sgf").out
    written = (tmp_path / "out.sgf").read_bytes()
    before, after = (sgf.Sgf_game.from_bytes(x) for x in (path.read_bytes(), written))
    assert properties(before.get_root()) <= properties(after.get_root())
    main_lines = [[node.get_move() for node in x.get_main_sequence()] for x in (before, after)]
    assert main_lines[0] == main_lines[1]
    first, better = after.get_root()
    assert first.get("C").startswith("mine\n\nmcts-rl: a mistake")
    assert better.get_move() == ("b", (2, 2))
    for kept in ("Dear reader", "side line", "a \\] note", "SZ[9]"):
        assert kept.encode() in written


def record(path, env, policy, seed, steps=1000):
    """As a user would, with no seed in the file."""
    (observation, _), rows = env.reset(seed=seed), []
    for step in range(steps):
        rows.append((observation, action := policy(observation, step)))
        observation, _, *ended, _ = env.step(action)
        if any(ended):
            break
    np.savez(path, **dict(zip(("observations", "actions"), zip(*rows, strict=True), strict=True)))
    return rows


def test_luck_is_not_counted_on_slippery_ice(tmp_path):
    env = gym.make("FrozenLake-v1")
    rows = record(
        path := tmp_path / "e.npz", env, lambda _, step: (0, 3, 0, 1)[step % 4], 10**9, 30
    )
    table, values = env.unwrapped.P, [np.zeros((16, 4))]
    for _ in range(100):
        best = values[-1].max(axis=1)
        outcomes = (
            [sum(p * (r + best[s] * (not end)) for p, s, r, end in own) for own in x.values()]
            for x in table.values()
        )
        values.append(np.array(list(outcomes)))
    found = mcts_rl.review("FrozenLake-v1", path, simulations=20_000, seed=0)
    exact = [values[100 - n][s].max() - values[100 - n][s, a] for n, (s, a) in enumerate(rows)]
    assert [own.loss for own in found.moves] == pytest.approx(exact, abs=0.06)
    assert max(exact) > 0.15


def test_a_state_that_no_seed_gives_is_set_from_the_observations(tmp_path, monkeypatch):
    monkeypatch.setattr("mcts_rl.arena.replaying._SEEDS", 20)
    rows = record(path := tmp_path / "e.npz", gym.make("CartPole-v1"), lambda *_: 1, 10**9)
    found = mcts_rl.review("CartPole-v1", path, simulations=300, seed=0)
    assert len(found.moves) == len(rows)
    assert found.mistakes[0].best == "0"
    assert "rebuilt" in str(found)
    np.savez(path, observations=[2 * row for row, _ in rows][::-1], actions=[1] * len(rows))
    with pytest.raises(mcts_rl.Error, match=r"cannot repeat episode 1 .* named seeds"):
        mcts_rl.review("CartPole-v1", path, simulations=10)


@pytest.mark.parametrize("name", ["Pendulum-v1", "openspiel/kuhn_poker", "Blackjack-v1"])
def test_what_self_play_saved_can_be_reviewed(tmp_path, name):
    options = {"max_episode_steps": 5} if "Pend" in name else {}
    given = {"seed": 0, "options": options}
    records = mcts_rl.self_play(name, agent="random", games=2, save=tmp_path / "e.npz", **given)
    found = mcts_rl.review(name, tmp_path / "e.npz", game=2, simulations=200, **given)
    assert len(found.moves) == len(records.games[1].actions)
    assert all(own.loss >= 0 for own in found.moves)
    assert "rebuilt" not in str(found)


def test_the_first_format_of_a_saved_episode_still_opens(fixtures):
    found = mcts_rl.review("FrozenLake-v1", fixtures / "episode-v1.npz", simulations=50, seed=0)
    assert [own.move for own in found.moves] == list("0330")
    assert not found.remarks
