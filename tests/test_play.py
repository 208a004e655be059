"""What people see: a game in the terminal, printed results and the tree's picture."""

import io
import pickle
import re
from xml.etree import ElementTree

import gymnasium as gym
import matplotlib.image
import pytest

import mcts_rl
from mcts_rl.envs.registry import GAMES
from mcts_rl.plots.trees import branches_of


@pytest.fixture
def play(command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mcts_rl.arena.human_game.HINT_SECONDS", 0.01)

    def run(words, typed):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed.replace(" ", "\n")))
        return command("play", *words.split(), "--simulations", 300, "--seed", 0)

    return run


def saved(name, path, **options):
    (game,) = mcts_rl.read_records(name, path, options=options)
    return game


def test_a_typo_asks_again_and_undo_takes_back_both_moves(play):
    said = play("othello --save g.txt", "z9 a1 \x1b[2J undo F5 hint undo d3 quit").out
    for words in ("'z9' is not a move", "a1 is not legal", "no move to take back", "Best: ", "(O)"):
        assert words in said
    assert "\x1b" not in said
    game = saved("othello", "g.txt")
    assert (len(game.moves), game.moves[0], game.result) == (2, 19, None)


def test_a_saved_game_goes_on_and_a_finished_one_is_kept(play, tmp_path):
    play("connect4 --save g.txt", "1")
    before = saved("connect4", "g.txt").moves
    assert "You lose" in play("connect4 --save g.txt", "2 resign").out
    game, text = saved("connect4", "g.txt"), (tmp_path / "g.txt").read_text()
    assert (game.moves[:3], game.result) == ((*before, 1), -1)
    assert "not one unfinished game" in play("connect4 --save g.txt", "1").err
    assert play("othello --save g.txt", "f5").status == 2
    assert (tmp_path / "g.txt").read_text() == text


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("seat", [0, 1])
def test_every_game_can_be_played_to_its_end(play, tmp_path, name, seat):
    options = {"size": 4} if name in ("othello", "go", "hex") else {}
    game = gym.make(f"mcts_rl/{GAMES[name]}-v0", **options).unwrapped.position.game
    words = f"{name} --agent uct --seat {seat} {'--set size=4' * len(options)}"
    said = play(words, " ".join([*game.actions_by_name] * 200)).out
    (path,) = tmp_path.iterdir()
    result = saved(name, path, **options).result * (1 - 2 * seat)
    assert {1: "You win", 0: "A draw", -1: "You lose"}[result] in said


def test_a_plan_prints_its_moves_by_name():
    env = gym.make("mcts_rl/ConnectFour-v0", opponent=None)
    plan = mcts_rl.Planner(env, seed=0).plan(*env.reset(options={"moves": "1 2 1 2 1 2"}))
    assert "Best: 1, value +1.000 (proven)" in str(plan)
    assert str(pickle.loads(pickle.dumps(plan))) == str(plan)
    assert len(repr(plan)) < 200


def test_a_spec_stays_text_in_a_notebook(tmp_path):
    path = tmp_path / "<b>&"
    mcts_rl.train_patterns("connect4", self_play=2, simulations=5, out=path)
    match = mcts_rl.evaluate("connect4", agent=f"puct:prior={path}", games=2, simulations=5)
    page = ElementTree.fromstring(match._repr_html_().replace("<br>", "<br/>"))
    assert page.find("table/tr/td").text == match.agent.spec
    assert "Score: " in str(match)


@pytest.mark.parametrize("words", ["mancala", "mancala --agent minimax", "CartPole-v1", "Taxi-v4"])
def test_the_tree_is_drawn(command, tmp_path, words):
    picture = tmp_path / "tree.png"
    assert command("plan", *words.split(), "--simulations", 60, "--tree", picture).status == 0
    assert matplotlib.image.imread(picture).std() > 0.05


def test_the_picture_shows_the_tree_from_the_movers_side():
    env = gym.make("mcts_rl/ConnectFour-v0", opponent=None)
    planner = mcts_rl.Planner(env, "uct", simulations=3000, seed=0)
    plan = planner.plan(*env.reset(options={"moves": "4 4 3 3"}))
    best = branches_of(planner.tree())[0]
    assert (best.name, best.visits, best.value) == (
        str(plan.action + 1),
        max(plan.visits),
        plan.value,
    )
    assert sum(reply.visits for reply in best.below) < best.visits
    assert all(reply.value > 0 and reply.player == 1 for reply in best.below)


def test_any_world_with_listed_actions_can_be_played(play):
    words = "FrozenLake-v1 --set is_slippery=false --save e.npz"
    said = play(words, "7 2 undo 1 hint quit").out
    for part in ("'7' is not among the legal actions", "Best: ", "SFFF", "is in e.npz"):
        assert part in said
    assert "Your return is 1" in play(words, "1 2 1 2 2").out
    assert "not one unfinished episode" in play(words, "1").err
    assert "can be listed" in play("Pendulum-v1", "").err


def test_a_person_sees_only_their_own_part_of_a_hidden_state(play):
    said = play("Blackjack-v1", "hint 0").out
    assert re.search(r"^\(\d+, \d+, [01]\)$", said, re.M)
    assert "It is over" in said
    said = play("openspiel/matrix_rps --seat 1", "paper").out
    assert "Player 0: moves" in said.partition("Your move")[0]
