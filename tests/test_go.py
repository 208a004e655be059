"""Go's rules, refereed by sgfmill, and its tactics."""

import copy

import gymnasium as gym
import numba
import numpy as np
import pytest
from sgfmill import boards

import mcts_rl
from mcts_rl.agents.go_scoring import count_area
from mcts_rl.compile.jit import new_record
from mcts_rl.games.go import Go, move_sampler
from mcts_rl.games.go.board import place
from mcts_rl.games.position import Position
from mcts_rl.priors.patterns import shipped_prior, weights_of
from mcts_rl.rng import RNG


def position_of(picture, mover="X", moves="", komi=7.5):
    game = Go(len(picture.split()), komi)
    position = Position(game, picture + mover)
    for move in moves.split():
        position.play(game.actions_by_name[move])
    return position


def described(position, move, group):
    game, action = position.game, np.array([position.game.actions_by_name[move]], np.int32)
    teams = np.zeros((1, len(game.feature_groups)), np.int32)
    Go.features(position.board, game.tables, action, 1, teams)
    pairs = zip(game.feature_groups, teams[0], strict=True)
    return next(g.pattern(feature).caption for g, feature in pairs if g.name == group)


@pytest.mark.parametrize(("size", "games"), [(2, 30), (3, 30), (5, 6), (19, 1)])
def test_random_games_match_sgfmill_under_positional_superko(size, games):
    generator, game, repeats = np.random.default_rng(size), Go(size, 0.5), 0

    def cells(board):
        return [[{"b": 1, "w": -1, None: 0}[colour] for colour in row] for row in board.board]

    for _ in range(games):
        position, board = Position(game), boards.Board(size)
        seen = [cells(board)]
        while not position.over:
            colour, legal = "bw"[position.player], position.legal_actions().tolist()
            for action in generator.permutation(size**2)[: 25 if size < 19 else 2].tolist():
                after, point = board.copy(), divmod(action, size)
                if board.get(*point) is None:
                    after.play(*point, colour)
                is_placed = board.get(*point) is None and after.get(*point) == colour
                repeats += is_placed and cells(after) in seen[:-2]
                assert (action in legal) == (is_placed and cells(after) not in seen)
            sign, action = 1 - 2 * position.player, generator.choice(legal)
            reward = sign * position.play(action)
            if action != game.pass_action:
                board.play(*divmod(action, size), colour)
            seen.append(cells(board))
            assert (game.cells(position.board) * -sign).tolist() == seen[-1]
        assert reward == np.sign(board.area_score() - 0.5)
    assert repeats or size > 3


@pytest.mark.parametrize(("komi", "whites_reward"), [(0.5, -1), (1, 0), (1.5, 1)])
def test_komi_decides_a_close_game(komi, whites_reward):
    assert position_of(".X. XXO .O.", moves="pass", komi=komi).play(9) == whites_reward


def test_handicap_stones_let_white_start():
    observation, info = gym.make("mcts_rl/Go-v0", handicap=2, opponent=None).reset()
    assert info["to_play"] == 1
    assert np.argwhere(observation[1]).tolist() == [[2, 6], [6, 2]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": 20}, "2 to 19"),
        ({"komi": "much"}, "komi"),
        ({"size": 8, "handicap": 5}, "at most 4"),
    ],
)
def test_wrong_options_are_named(options, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        gym.make("mcts_rl/Go-v0", **options)


def test_stones_without_a_liberty_are_refused():
    for picture in ("XO. O.. ...", "OX. X.. ..."):
        with pytest.raises(mcts_rl.Error, match="liberty"):
            position_of(picture)


@pytest.mark.parametrize("spec", ["uct", "uct:gamma=0.99,horizon=50", "auto", "auto:gamma=0.99"])
def test_rollouts_never_fill_an_eye(spec):
    """Black wins for sure unless Black fills its own eyes."""
    env = gym.make("mcts_rl/Go-v0", size=4, komi=0.5, opponent=None)
    env.reset(options={"board": ".X.X XXXX X.XX XXXX O"})
    plan = mcts_rl.Planner(
        env, f"{spec}{',' if ':' in spec else ':'}rollouts=50", simulations=1
    ).plan()
    assert plan.value < -0.98


LADDER = "......... ......... ......... ......... ......... ......... .XO...... ..XX..... ........."


@pytest.mark.parametrize(("breaker", "ending"), [(".", " in a ladder"), ("O", "")])
def test_ladders_are_read_across_the_board(breaker, ending):
    picture = LADDER[:17] + breaker + LADDER[18:]
    assert described(position_of(picture), "c4", "atari") == "ataris 1 stone" + ending
    escape = described(position_of(picture, moves="c4"), "d3", "escape")
    assert escape == "1 stone in a new atari extend to 2 liberties" + ending


@pytest.mark.parametrize(
    ("picture", "last", "move", "group", "caption"),
    [
        ("...O. OOO.. ..... ..... .....", "e4", "b5", "reply", "no reply"),
        ("..... OOOO. ..... ..... .....", "d5", "b5", "reply", "takes the vital point of an eye"),
        ("XO... X.... O.... ..... .....", "pass", "b4", "atari", "ataris 1 stone in a ladder"),
        (
            "OX... ..... ..... ..... .....",
            "c5",
            "a4",
            "reply",
            "captures a neighbour of 1 stone in atari",
        ),
        (
            "XXX.. OOOOO ..... ..... .....",
            "pass",
            "d5",
            "self-atari",
            "self-atari of a shape that does not kill",
        ),
        ("X..O. OOOO. ..... ..... .....", "pass", "b5", "self-atari", "self-atari of 2 stones"),
    ],
)
def test_tactics_are_named(picture, last, move, group, caption):
    assert described(position_of(picture, "O", last), move, group) == caption


@numba.njit
def _stale_weights(board, tables, strengths, kept, fresh, moves):
    stale = 0
    move_sampler.fill(kept, board, tables, strengths)
    for move in moves:
        point = move[0]
        place(board, point, move[1], True)
        move_sampler.renew_after(kept, board, tables, strengths, point)
        move_sampler.fill(fresh, board, tables, strengths)
        for player in range(2):
            stale += kept.totals[player] != fresh.totals[player]
            for other in range(len(board.colours)):
                stale += kept.weights[player, other] != fresh.weights[player, other]
    return stale


def test_shapes_kept_move_by_move_equal_those_found_afresh():
    game, rng, moves = Go(), new_record(RNG), np.zeros(324, np.int32)
    strengths = np.random.default_rng(0).random(2**14, np.float32)
    for _ in range(100):
        played = moves[: Go.rollout(Position(game).board, rng, moves)[1]]
        stones = np.stack([game.points[played // 2], played % 2 + 1], axis=1)
        samplers = new_record(move_sampler.SAMPLER), new_record(move_sampler.SAMPLER)
        assert _stale_weights(Position(game).board, game.tables, strengths, *samplers, stones) == 0


def test_heavy_rollouts_draw_by_the_strengths_that_training_fits():
    game, rng, moves = Go(5), new_record(RNG), np.zeros(100, np.int32)
    strengths, offsets = weights_of(shipped_prior(game), game.rollout_groups)
    strengths[offsets[3] :] = 1
    start = position_of("..... .XO.. .OX.. ...X. .....", "O", "d3")
    actions, teams = start.legal_actions()[:-1], np.zeros((25, 4), np.int32)
    Go.rollout_features(start.board, game.tables, actions, len(actions), teams)
    wanted, trial, drawn = (
        strengths[teams[: len(actions)] + offsets].prod(axis=1),
        copy.deepcopy(start),
        [],
    )
    for _ in range(5000):
        trial.memory[:] = start.memory
        Go.heavy_rollout(trial.board, game.tables, strengths, offsets, rng, moves)
        drawn.append(moves[0] // 2)
    shares = np.bincount(drawn, minlength=25)[actions] / 5000
    assert shares == pytest.approx(wanted / wanted.sum(), abs=0.02)


def names(position, actions):
    return sorted(map(position.game.move_name, actions.tolist()))


def test_dead_stones_count_for_their_captor():
    position = position_of("...XO.. .O.XO.. ...XO.. XXXXO.. ...XO.X ...XO.. ...XO..", komi=0.5)
    counted = count_area(position)
    assert (counted.score, names(position, counted.dead)) == ("B+6.5", ["b6", "g3"])


def test_seki_is_alive_and_its_liberties_are_nobodys():
    position = position_of(".OOO.XO XXXXXXO OOOOOOO O.O.OOO OOOOOOO XXXXXXX X.X.X.X", komi=0)
    counted = count_area(position)
    assert (counted.score, len(counted.dead), len(counted.in_seki)) == ("W+5", 0, 10)
