"""The contract of every registered game, refereed by OpenSpiel."""

import copy
import itertools
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pyspiel
import pytest
from gymnasium.utils.env_checker import check_env

from mcts_rl.compile.jit import new_record
from mcts_rl.envs.registry import GAMES
from mcts_rl.games.othello import Othello
from mcts_rl.games.position import Position
from mcts_rl.priors.patterns import shipped_prior, with_shapes_of
from mcts_rl.rng import RNG

IDS = sorted(f"mcts_rl/{name}-v0" for name in GAMES.values())
SMALL_OTHELLO = [("mcts_rl/Othello-v0", {"size": size}) for size in (4, 6)]
VARIANTS = [(name, {}) for name in IDS] + SMALL_OTHELLO
VARIANTS += [("mcts_rl/Go-v0", {"size": 5}), ("mcts_rl/Hex-v0", {"size": 4, "swap": True})]
REFEREES = {"tictactoe": "tic_tac_toe", "connect4": "connect_four", "othello": "othello"}
REFEREES |= {"hex": "hex", "go": "go(board_size=9,komi=7.5,max_game_length=324)"}

SHAPED = ("mcts_rl/Go-v0", "mcts_rl/Hex-v0")  # test_shapes.py draws theirs
MANCALA = "mcts_rl/Mancala-v0"  # test_mancala.py referees it
VARIANTS += [(MANCALA, {"pits": 8, "stones": 12}), (MANCALA, {"pits": 2, "stones": 1})]

every_game = pytest.mark.parametrize("name", IDS)
every_variant = pytest.mark.parametrize(("name", "options"), VARIANTS)


def random_positions(game, games):
    generator = np.random.default_rng(0)
    for _ in range(games):
        position = Position(game)
        while not position.over:
            yield position
            position.play(generator.choice(position.legal_actions()))


def teams_of(position):
    game, actions = position.game, position.legal_actions()
    teams = np.zeros((len(actions), len(game.feature_groups)), np.int32)
    type(game).features(position.board, game.tables, actions, len(actions), teams)
    return dict(zip(actions.tolist(), teams.tolist(), strict=True))


def referee_cells(state, shape):
    rows = [line.lower() for line in str(state).splitlines()]
    if state.get_game().get_type().short_name == "go":  # its first row is the lowest
        rows = [row.replace("+", ".") for row in rows[::-1]]
    elif state.get_game().get_type().short_name == "hex":  # it marks stones that touch an edge
        rows = [row.translate(str.maketrans("yzpq", "xxoo")) for row in rows]
    marks = [
        [c for c in row if c in "xo.-"]
        for row in rows
        if not any(map(str.isalpha, set(row) - set("xo")))
    ]
    return np.array([[{"x": 1, "o": -1}.get(c, 0) for c in row] for row in marks if row]).reshape(
        shape
    )


@pytest.mark.parametrize("name", [name for name in IDS if name != MANCALA])
def test_random_games_match_openspiel_move_by_move(name):
    env = gym.make(name, opponent=None)
    referee = pyspiel.load_game(REFEREES[env.unwrapped.position.game.name])
    generator = np.random.default_rng(1)
    for _ in range(min(100, 1500 // env.action_space.n)):
        (observation, info), state = env.reset(), referee.new_initial_state()
        returns, ended = np.zeros(2), False
        while not ended:
            player = info["to_play"]
            assert observation in env.observation_space
            assert player == state.current_player()
            assert info["action_mask"].dtype == np.int8
            legal = np.flatnonzero(info["action_mask"]).tolist()
            repeats = set(state.legal_actions()) - set(legal)  # OpenSpiel calls these a draw
            assert legal == [action for action in state.legal_actions() if action not in repeats]
            assert all(
                name == "mcts_rl/Go-v0"
                and state.child(a).returns() == [0, 0]
                and state.child(a).is_terminal()
                for a in repeats
            )
            cells = (observation[0] - observation[1]) * (1 - 2 * player)
            assert (cells == referee_cells(state, cells.shape)).all()
            action = generator.choice(legal)
            observation, reward, ended, truncated, info = env.step(action)
            state.apply_action(action)
            returns += [reward, -reward] if player == 0 else [-reward, reward]
            assert (ended, truncated) == (state.is_terminal(), False)
        assert returns.tolist() == state.returns()


@every_variant
@pytest.mark.parametrize("opponent", ["random", None, "uct:simulations=5"])
def test_gymnasium_accepts_it(name, options, opponent):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(name, opponent=opponent, **options).unwrapped)


@every_game
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_its_own_way(name, duplicate):
    env = gym.make(name, opponent="uct:simulations=5", seat=1)
    _, info = env.reset(seed=0)
    before, action = env.unwrapped.position.memory.copy(), info["action_mask"].argmax()
    other = duplicate(env)
    other.step(action)
    assert len(other.unwrapped.position.moves) > len(env.unwrapped.position.moves)
    assert (env.unwrapped.position.memory == before).all()


@every_variant
def test_a_rollout_is_a_legal_game_with_that_result(name, options):
    game = gym.make(name, **options).unwrapped.position.game
    rng, moves = new_record(RNG), np.zeros(game.max_moves, np.int32)
    step = 1 if name == MANCALA else 1 + game.max_moves // 100
    for position in itertools.islice(random_positions(game, 5), 0, None, step):
        rolled, replayed = copy.deepcopy(position), copy.deepcopy(position)
        result, count = type(game).rollout(rolled.board, rng, moves)
        for move in moves[:count].tolist():
            if replayed.over:  # Hex fills the board
                break
            if replayed.player != move % 2:
                replayed.play(game.pass_action)
            if game.may_pass:  # a rollout keeps only the simple rule of ko
                assert game.points[move // 2] != replayed.board["ko"]
                replayed.board["history"] = replayed.board["was_filled"] = 0
            reward = replayed.play(move // 2) * (1 if move % 2 == position.player else -1)
        while game.may_pass and not replayed.over:
            sign = 1 if replayed.player == position.player else -1
            reward = sign * replayed.play(game.pass_action)
        while name == MANCALA and not replayed.over:  # it stops once the result is certain
            sign = 1 if replayed.player == position.player else -1
            reward = sign * replayed.play(replayed.legal_actions()[0])
        assert replayed.over
        assert reward == result


@pytest.mark.parametrize(("name", "options"), [v for v in VARIANTS if v[0] != MANCALA])
def test_symmetric_moves_have_the_same_features(name, options):
    game = gym.make(name, **options).unwrapped.position.game
    game = with_shapes_of(shipped_prior(game), game)
    cells = np.arange(np.prod(game.shape)).reshape(game.shape)
    images = {
        "connect4": [np.arange(7)[::-1]],
        "tictactoe": [cells.T.ravel(), np.rot90(cells).ravel()],
        "othello": [cells.T.ravel(), cells[::-1, ::-1].ravel(), cells[::-1].ravel()],
        "go": [cells.T.ravel(), np.rot90(cells).ravel()],
        "hex": [cells[::-1, ::-1].ravel()],
    }[game.name]
    sizes, generator = [group.size for group in game.feature_groups], np.random.default_rng(2)
    for image in images * (2 if game.action_count > 80 else 5):
        image, position, mirrored = (
            [*image.tolist(), game.action_count - 1],
            Position(game),
            Position(game),
        )
        if game.name == "othello":
            marks = np.array(list("-XO"))[game.cells(position.board).ravel()]
            mirrored = Position(game, "".join(marks[image[:-1]]) + "X")
        while not position.over:
            teams = teams_of(position)
            assert {image[action]: team for action, team in teams.items()} == teams_of(mirrored)
            assert (np.array(list(teams.values())) < sizes).all()
            action = generator.choice(position.legal_actions())
            position.play(action)
            mirrored.play(image[action])


@pytest.mark.parametrize(("name", "options"), [v for v in VARIANTS if v[0] not in SHAPED])
def test_a_shape_is_drawn_as_it_lies_on_the_board(name, options):
    game = gym.make(name, **options).unwrapped.position.game
    for position in random_positions(game, 2):
        cells = game.cells(position.board)
        views = [
            v
            for turned in (cells, cells.T)
            for k in range(4)
            if (v := np.rot90(turned, k)).shape == cells.shape
        ]
        action, team = next(iter(teams_of(position).items()))
        for group, feature in zip(game.feature_groups, team, strict=True):
            drawn = np.array([list(row) for row in group.pattern(feature).diagram])
            if drawn.size and action != game.pass_action:
                wanted = (drawn == "X") * 1 - (drawn == "O")
                assert any((view == wanted)[drawn != " "].all() for view in views)


@every_game
def test_the_committed_transcript_still_holds(name, matches_fixture):
    """Stored priors depend on the features' numbers, so a change needs a new feature version."""
    env = gym.make(name, opponent=None, render_mode="ansi")
    env.reset()
    position, lines, ended = env.unwrapped.position, [], False
    while not ended:
        action = position.legal_actions()[len(lines) * 7 % 11 % len(position.legal_actions())]
        lines.append(f"{position.game.move_name(action)} {teams_of(position)[action]}")
        _, reward, ended, _, _ = env.step(action)
    header = f"feature version {position.game.feature_version}"
    text = "\n".join([header, *lines, f"last reward {reward}", env.render()])
    assert matches_fixture(f"transcripts/{position.game.name}.txt", text)


def test_othello_has_the_published_number_of_leaves():
    def leaves(position, depth):
        if depth == 1:
            return len(position.legal_actions())
        total, saved = 0, position.memory.copy()
        for action in position.legal_actions():
            position.play(action)
            total += leaves(position, depth - 1)
            position.memory[:] = saved
        return total

    assert [leaves(Position(Othello()), d) for d in range(1, 8)] == [
        4,
        12,
        56,
        244,
        1396,
        8200,
        55092,
    ]


@pytest.mark.parametrize("size", [4, 6])
def test_small_othello_follows_the_rules_cell_by_cell(size):
    """OpenSpiel has only the 8x8 board."""

    def flipped(cells, row, column):
        discs = []
        for down, across in np.ndindex(3, 3):
            run, r, c = [], row + down - 1, column + across - 1
            while 0 <= r < size and 0 <= c < size and cells[r, c] == -1:
                run.append((r, c))
                r, c = r + down - 1, c + across - 1
            discs += run if 0 <= r < size and 0 <= c < size and cells[r, c] == 1 else []
        return discs

    def moves(cells):
        empty = np.argwhere(cells == 0).tolist()
        return [row * size + column for row, column in empty if flipped(cells, row, column)]

    game = Othello(size)
    for position in random_positions(game, 20):
        cells = game.cells(position.board)
        assert position.legal_actions().tolist() == (moves(cells) or [size**2])
        for action in moves(cells):
            after, wanted = copy.deepcopy(position), cells.copy()
            reward = after.play(action)
            for cell in [divmod(action, size), *flipped(cells, *divmod(action, size))]:
                wanted[cell] = 1
            assert (game.cells(after.board) == -wanted).all()
            assert after.over == (not moves(wanted) and not moves(-wanted))
            assert reward == (np.sign(wanted.sum()) if after.over else 0)
