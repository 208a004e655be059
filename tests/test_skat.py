"""Skat. OpenSpiel referees the card play, and scores are worked out from the Skat Order."""

import collections
import io
import random

import gymnasium as gym
import numpy as np
import pyspiel
import pytest
from scipy import stats

import mcts_rl
from mcts_rl import Planner
from mcts_rl.games.skat import cards, views
from mcts_rl.games.skat.cards import CLUBS, GRAND, HEARTS, NULL, PASS

NUMBERS = {views.card_name(card): card for card in range(32)}
DEALT_TO = (
    [0] * 3
    + [1] * 3
    + [2] * 3
    + [3] * 2
    + [0] * 4
    + [1] * 4
    + [2] * 4
    + [0] * 3
    + [1] * 3
    + [2] * 3
)


def bits(names):
    return sum(1 << NUMBERS[name] for name in names.split())


def listed(held):
    return [card for card in range(32) if held >> card & 1]


def table(seed=0, moves=0, **options):
    env, chooser = gym.make("mcts_rl/Skat-v0", **options).unwrapped, random.Random(seed)
    view = env.reset(seed=seed)
    for _ in range(moves):
        if (step := env.step(chooser.choice(view[1]["action_mask"].nonzero()[0])))[2]:
            return table(seed + 1000, moves, **options)
        view = step[::4]
    return env, view


def say(env, words):
    """Play actions by name, and return who made each."""
    movers = []
    for word in words.split():
        legal = env.action_masks().nonzero()[0]
        movers.append(int(env.state.player))
        result = env.step({env.rules.action_name(env.state, x): x for x in legal}[word])
    return movers, result


def test_openspiel_agrees_on_every_simplified_deal():
    game, chooser = pyspiel.load_game("skat"), random.Random(0)
    env = table(simplified=True)[0]
    for seed in range(150):
        info, theirs = env.reset(seed=seed)[1], game.new_initial_state()
        piles = [listed(held) for held in (*env.state.hands, env.state.skat)]
        for pile in DEALT_TO:
            theirs.apply_action(piles[pile].pop())
        while not theirs.is_terminal():
            legal = sorted(theirs.legal_actions())
            assert (info["to_play"], info["action_mask"].nonzero()[0].tolist()) == (
                theirs.current_player(),
                legal,
            )
            theirs.apply_action(
                action := PASS if PASS in legal and seed % 5 == 0 else chooser.choice(legal)
            )
            *_, ended, _, info = env.step(action)
            assert ended == theirs.is_terminal()
        assert info["rewards"] == pytest.approx(theirs.returns())


@pytest.mark.parametrize(
    ("words", "movers", "declarer", "bid"),
    [
        ("18 hold 20 pass 22 hold pass", [1, 0, 1, 0, 2, 1, 2], 1, 22),
        ("pass jump jump 22 pass", [1, 2, 2, 2, 0], 2, 22),
        ("18 hold pass pass", [1, 0, 1, 2], 0, 18),
        ("pass pass 18", [1, 2, 0], 0, 18),
    ],
)
def test_the_bidding(words, movers, declarer, bid):
    env = table()[0]
    assert (say(env, words)[0], env.state.declarer, env.state.bid) == (movers, declarer, bid)


def test_a_deal_may_be_passed_in_and_null_must_meet_the_bid():
    assert say(table()[0], "pass pass pass")[1][1:3] == (0, True)
    assert (len(cards.BIDS), cards.BIDS[:7].tolist(), cards.BIDS[-1]) == (
        63,
        [18, 20, 22, 23, 24, 27, 30],
        264,
    )
    say(env := table()[0], "jump " * 9 + "36 pass pass hand null")
    assert env.action_masks().nonzero()[0].tolist() == [cards.OUVERT]
    say(env := table()[0], "jump " * cards.BIDS.tolist().index(66) + "66 pass pass hand")
    assert not env.action_masks()[PASS + NULL]


@pytest.mark.parametrize(
    ("game", "held", "is_hand", "announced", "bid", "points", "tricks", "score"),
    [
        (HEARTS, "CJ SJ DJ", False, 0, 18, 61, 5, 30),  # with 2, game 3
        (HEARTS, "CJ SJ DJ", False, 0, 18, 60, 5, -60),
        (CLUBS, "CT", False, 0, 18, 90, 8, 84),  # without 5, game 6, Schneider 7
        (CLUBS, "SJ", False, 0, 18, 30, 2, -72),  # without 1, game 2, own Schneider 3
        (CLUBS, "CJ", False, 0, 18, 120, 9, 36),  # a trick with no points avoids Schwarz
        (CLUBS, "CJ", True, 0, 18, 120, 10, 60),
        (CLUBS, "CJ", True, 1, 18, 89, 8, -120),  # Schneider announced counts though it failed
        (GRAND, "CJ SJ HJ DJ", True, 3, 18, 120, 10, 264),
        (GRAND, "CJ SJ HJ DJ", True, 2, 18, 120, 9, -480),
        (HEARTS, "CJ", False, 0, 23, 70, 6, -60),  # overbid: 20 becomes 30
        (HEARTS, "CJ", False, 0, 23, 95, 8, 30),  # Schneider saves it
        (NULL, "CJ", False, 0, 18, 0, 0, 23),
        (NULL, "CJ", True, 3, 18, 0, 1, -118),
    ],
)
def test_the_value_of_a_game(game, held, is_hand, announced, bid, points, tricks, score):
    assert cards.declarers_score(game, bits(held), is_hand, announced, bid, points, tricks) == score
    cards.pay_tournament(score, 1, rewards := np.zeros(3))
    assert rewards.tolist() == ([0, score + 50, 0] if score > 0 else [40, score - 50, 40])


def test_the_rules_pass_their_check():
    found = mcts_rl.check("skat", seed=0)
    assert (found.players, found.path, found.sees_hidden) == (3, "compiled", False)


@pytest.mark.parametrize("seed", range(8))
def test_a_redrawn_deal_gives_the_same_plan(seed):
    env, view = table(seed, 4 + 3 * seed, simplified=seed % 3 == 0)
    first, hands = Planner(env, simulations=400, seed=0).plan(*view), env.state.hands.copy()
    env._redraw(np.random.default_rng(1))
    assert (hands != env.state.hands).any()
    np.testing.assert_array_equal(
        first.values, Planner(env, simulations=400, seed=0).plan(*view).values
    )


def test_every_deal_that_respects_the_voids_is_as_likely():
    env, view = table(0, 27, simplified=True)
    state, generator, mover = env.state, np.random.default_rng(0), view[1]["to_play"]
    others, counts = [(mover + 1) % 3, (mover + 2) % 3], collections.Counter()
    unseen = listed(sum(state.hands[x] for x in others) + state.skat * (state.declarer != mover))
    state.voids[others[0]], state.voids[others[1]], state.declarer = (
        1 << unseen[0],
        1 << unseen[1],
        others[0],
    )
    state.hands[mover] &= ~state.skat
    for _ in range(6000):
        env._redraw(generator)
        assert not any(state.hands[x] & state.voids[x] for x in others)
        counts[tuple(state.hands)] += 1
    assert len(counts) > 30
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_the_prior_gives_the_declarer_the_better_cards():
    env, _ = table(3)
    env.state.hands[0] = bits("D7 D8 D9 H7 H8 H9 S7 S8 S9 C7")
    env.state.hands[1] = bits("DJ HJ SJ CJ DA HA SA CA DT HT")
    env.state.hands[2], env.state.skat = bits("ST CT DK HK SK CK DQ HQ SQ CQ"), bits("C8 C9")
    view = say(env, "18 pass pass hand grand nothing")[1][::4]
    (planner := Planner(env, simulations=3000, seed=0)).plan(*view)
    roots = planner._world.compiled
    deals = roots.roots[: roots.root_count[0]].view(env.runner.layout.state)["own"]["hands"]
    assert np.mean([len(listed(hands[1] & cards.JACKS)) for hands in deals[:, 0]]) > 40 / 22 + 0.3


def test_auto_beats_random_play():
    found = mcts_rl.evaluate(
        "skat", agent="random", baseline="auto", games=18, simulations=100, seed=0
    )
    assert found.interval[1] < 0


def test_a_person_sees_only_their_own_cards(command, monkeypatch):
    env = table(0)[0]
    typed = ["nonsense", "19", "30", *["pass"] * 3]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed) + "\n"))
    shown = command("play", "skat", "--seat", 1, "--seed", 0, "--simulations", 50).out
    assert "'19' is not legal here. A bid is the value of some game: 18 20 22" in shown
    assert "bid of 3" in shown
    words = set(shown.replace("(", " ").replace(")", " ").split()) - {"CJ"}
    assert len({NUMBERS[x] for x in words & NUMBERS.keys()} - set(listed(env.state.hands[1]))) <= 2
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(["pass", *NUMBERS] * 14)))
    shown = command("play", "skat", "--seed", 1, "--simulations", 50).out
    for words in ("Forehand +", "takes the trick", "You must follow", "do not hold", "The game is"):
        assert words in shown
