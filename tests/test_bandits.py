"""The bandit environment, its rules, and the analysis of experiments."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import stats

import mcts_rl
from mcts_rl.bandits.experiments import read_experiment

PRICES = "Price,Visits,Purchases\n99,8030,769\n100,8060,735\n115,8027,786\n120,8037,420\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "arms.csv").write_bytes(text.encode(encoding))
        return tmp_path / "arms.csv"

    return save


def test_it_reproduces_the_bandit_package_of_r(saved, command, tmp_path):
    arms = command("bandit", saved(PRICES), "--json", "--plot", tmp_path / "h.png").json["arms"]
    assert [arm["name"] for arm in arms] == ["99", "100", "115", "120"]
    assert [round(arm["probability_best"], 3) for arm in arms] == [0.309, 0.035, 0.656, 0]
    assert [f"{arm['p_next']:.4g}" for arm in arms[:3]] == ["0.3322", "1.437e-21", "0.6638"]
    later = saved("a,15684,1433\nb,15690,1440\nc,15672,1495\nd,8037,420")
    found = mcts_rl.analyse_bandit(later)
    assert [round(arm.probability_best, 3) for arm in found.arms] == [0.088, 0.116, 0.797, 0]
    assert round(found.value_remaining, 3) == 0.027
    assert sum(found.histogram.shares) == pytest.approx(1)
    assert "Most likely best, by rate: c" in command("bandit", later).out


@pytest.mark.parametrize("seed", range(8))
def test_it_agrees_with_sampling_and_scipy(saved, seed):
    generator = np.random.default_rng(seed)
    trials = 10 ** generator.integers(0, 7, 5)
    wins, values = generator.binomial(trials, 0.3), 1 + seed % 2 * generator.random(5).round(2) / 50
    rows = (
        f"arm {i},{n},{k},{v}" for i, (n, k, v) in enumerate(zip(trials, wins, values, strict=True))
    )
    found = mcts_rl.analyse_bandit(saved("\n".join(rows)))
    draws = values * generator.beta(1 + wins, 1 + trials - wins, (200_000, 5))
    shares = np.bincount(draws.argmax(axis=1), minlength=5) / len(draws)
    assert [arm.probability_best for arm in found.arms] == pytest.approx(shares, abs=0.004)
    for pair in found.pairs * (seed % 2 == 0):
        both = [int(pair.better[-1]), int(pair.worse[-1])]
        if 0 < wins[both].sum() < trials[both].sum():
            test = stats.chi2_contingency([wins[both], trials[both] - wins[both]])
            assert pair.p == pytest.approx(test.pvalue)


def test_values_change_the_winner_and_the_test(saved):
    found = mcts_rl.analyse_bandit(
        saved("name,trials,successes,value\na,9000,900,10\nb,9000,450,20\nc,9000,400,30")
    )
    assert found.best == "c"
    assert (found.pairs[-1].p, found.pairs[0].p < 1e-6) == (1, True)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Name,Trials,Successes,Value\nCafé,8030,769,9.5\nB,12,0,1200", "utf-8-sig"),
        (
            "Test of May;;;\r\n;;;\r\nVARIANT;VISITS;PURCHASES;PRICE\r\n"
            "Café;8.030;769;9,50 €\r\nB;12;0;1.200,00 €\r\n;;;\r\nTotal;8.042;769;\r\n",
            "cp1252",
        ),
        (
            "Price (USD),Arm,Conversion rate,Conversions,Total visits\n"
            '$9.50,Café,9.6%,769,"8,030"\n"$1,200",B,0%,0,12\n\nSource: shop',
            "utf-8",
        ),
        ("arm\tvisitors\torders\tvalue per order\nCafé\t8 030\t769\t9,5\nB\t12\t0\t1200", "utf-16"),
        ("sep=;\nName;Besuche;Käufe;Preis\nCafé;8030,00;769;9,5\nB;12;0;1200", "utf-8"),
        (",name,trials,successes,value\r0,Café,8030.0,769.0,9.5\r1,B,12,0,1.2e3\r", "utf-8"),
        (",Café,8030,769,9.5,\n,B,12,0,1200,", "utf-8"),
    ],
)
def test_it_reads_what_spreadsheets_save(saved, text, encoding):
    assert read_experiment(saved(text, encoding)).arms == [
        ("Café", 8030, 769, 9.5),
        ("B", 12, 0, 1200),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "Title\nname,trials,successes\na,5,1\nb,5,6",
            r"row 4 \(b\) has more successes than trials",
        ),
        ("name,trials,successes\na,5,1\nb,5,-1", "row 3 .* whole number"),
        ("name,trials,successes\na,5.5,1\nb,5,1", "row 2 .* whole number"),
        ("name,trials,successes\na,,\nb,5,1\nc,5,1", "row 2"),
        ("a,5,1\na,5,2", "row 2 .* repeats"),
        ("a,5,x\nb,5,2\nc,5,2", "row 1"),
        ("a,5,1,2\nb,5,1,free", "above 0"),
        ("a,5,1", "2 to 200 arms"),
        ("".join(f"{n},5,1\n" for n in range(999)), "2 to 200 arms"),
        ("", "needs columns"),
        ("PK\x03\x04", "save it as CSV"),
    ],
)
def test_a_bad_file_is_explained(saved, text, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        mcts_rl.analyse_bandit(saved(text))


def test_names_stay_text(saved, command, tmp_path):
    outcome = command(
        "bandit", saved("$\\frac{$\x1b[2J,9,8\n[b],9,1"), "--plot", tmp_path / "h.svg"
    )
    assert (outcome.status, "\x1b" in outcome.out) == (0, False)


def test_gymnasium_accepts_the_environment():
    env = gym.make("mcts_rl/Bandit-v0", probabilities=[0, 1], pulls=3)
    check_env(env.unwrapped)
    env.reset()
    assert [env.step(arm)[1:3] for arm in (0, 1, 1)] == [(0, False), (1, False), (1, True)]


@pytest.mark.parametrize("rule", ["ucb1", "ucb1-tuned", "thompson", "auto"])
def test_each_rule_learns(rule):
    options = {"probabilities": [0.2, 0.8]}
    found = mcts_rl.evaluate(
        "bandit", agent=rule, baseline="random", games=5, seed=0, options=options
    )
    assert found.difference > 15


def test_search_does_not_see_the_probabilities():
    def first_plan(probabilities):
        env = gym.make("mcts_rl/Bandit-v0", probabilities=probabilities, pulls=5)
        return mcts_rl.Planner(env, "uct", simulations=99, seed=0).plan(*env.reset(seed=0))

    assert first_plan([0, 1]).values.tolist() == first_plan([1, 0]).values.tolist()


def test_regret_keeps_within_the_bound_of_auer_and_others(command, tmp_path):
    words = "regret", 0.9, 0.6, "--pulls", 2000, "--runs", 50, "--seed", 0
    curves = command(*words, "--json", "--plot", tmp_path / "r.png").json["curves"]
    plain, tuned, thompson = (curve["regret"][-1] for curve in curves)
    assert max(tuned, thompson) < plain < 8 * np.log(2000) / 0.3
    assert "from 0 to 1" in command("regret", 0.5, 2).err


@pytest.mark.parametrize(
    "text",
    [
        "arm,wins,losses\nA,90,10\nB,60,40",
        "Ad,Reach,Results,Amount spent\nA,100,90,100\nB,100,60,300",
        "Variant,Users,Conversions\nTotal,200,150\nA,100,90\nB,100,60",
        "Variant,Users,Conversions\nA,100,90\nAll variants,200,150\nB,100,60\n,200,150",
        "Status,Campaign name,Ad name,Users,Sales\non,c,A,100,90\non,c,B,100,60\n,,Average,100,75",
        "Variant,Conversions,Users,Total value\nA,90,100,5\nB,60,100,900",
    ],
)
def test_columns_are_read_by_their_meaning(saved, text):
    assert read_experiment(saved(text)).arms == [("A", 100, 90, None), ("B", 100, 60, None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("who,yes,no\nA,90,10\nB,60,40", "'yes', 'no' .* columns="),
        ("name,trials,spend\nA,90,10\nB,60,40", "'spend'"),
        ("name,trials,successes\nA,12000,1,100\nB,9000,900", "row 2 .* more than 3 cells"),
        ("A,9000,900\nB,12000,1,100", "row 2 .* more than 3 cells"),
        ("name,users,sales,price\nA,9,5,$9.99\nB,6,0,99¢", "in one unit"),
        ("name,wins,draws,losses\nA,9,5,1\nB,6,0,4", "draws"),
        ("name,users,sales\nTotal,190,150\nA,100,90\nB,100,60", "not the sum"),
    ],
)
def test_a_column_is_never_guessed(saved, text, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        mcts_rl.analyse_bandit(saved(text))


def test_flags_name_the_columns_and_the_reading_is_printed(saved, command):
    path = saved("who,yes,no,cost\nA,90,10,1\nB,60,40,9\nC,0,0,1")
    result = command("bandit", path, "--successes", "Yes", "--failures", 3)
    assert 'successes from "yes", failures from "no", name from "who"; ignored "cost"' in result.out
    assert ("by rate: A" in result.out, "no data" in result.out) == (True, True)
    assert "warning: C has no trials" in result.err


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        (None, 'columns={"trials"'),
        ({"name": "who"}, "not clear which of .* are the trials"),
        ({"successes": "yess", "failures": "no"}, r"no column 'yess' \(did you mean yes\?\)"),
        (["yes", "no"], "must be a dict"),
    ],
)
def test_an_experiment_says_which_column_is_at_fault(tmp_path, columns, words):
    (tmp_path / "a.csv").write_text("who,yes,no\nA,90,10\nB,60,40")
    with pytest.raises(mcts_rl.Error, match=words):
        mcts_rl.analyse_bandit(tmp_path / "a.csv", columns=columns)


def test_draws_are_left_out_as_the_error_says(tmp_path, command):
    (path := tmp_path / "a.csv").write_text("name,wins,draws,losses\nA,9,5,1\nB,6,0,4")
    assert "name the losses with --failures" in command("bandit", path).err
    arms = command("bandit", path, "--failures", "losses", "--json").json["arms"]
    assert [arm["trials"] for arm in arms] == [10, 10]
