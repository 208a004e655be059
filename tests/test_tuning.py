import csv

import pytest
from worlds import Tour

import mcts_rl
from mcts_rl.arena import matches

SMALL = {"agent": "uct", "games": 16, "confirm": 4, "simulations": 20, "seed": 0}


@pytest.mark.parametrize("baseline", [None, "uct:c=0.05"])
def test_it_finds_its_way_from_a_poor_setting(baseline):
    sides = {"agent": "uct:c=0.05,expand_after=4", "baseline": baseline}
    vary = {"c": (0.05, 2), "expand_after": (1, 4)}
    found = mcts_rl.tune(
        "connect4", vary=vary, **sides, games=240, confirm=100, simulations=300, seed=0
    )
    assert found.is_better
    assert found.result.games == 100
    assert found.settings["c"] > 0.3
    assert found.settings["expand_after"] in range(1, 5)
    assert found.agent == "uct:c={c},expand_after={expand_after}".format(**found.settings)


def test_a_key_that_does_nothing_is_not_called_better():
    found = mcts_rl.tune(Tour(5), vary={"batch": (1, 64)}, **SMALL)
    assert found.result.difference == 0
    assert not found.is_better
    assert "does not show" in str(found)


def test_it_resumes_and_tests_on_new_games(tmp_path, monkeypatch):
    def run(**more):
        return mcts_rl.tune("mancala", vary={"c": (0.1, 3), "rave": (0, 50)}, **SMALL | more)

    seeds, read = [], matches._read_board

    def counting(pairing, played):
        if len(seeds) == stop:
            raise KeyboardInterrupt
        seeds.append(pairing.seed)
        return read(pairing, played)

    monkeypatch.setattr(matches, "_read_board", counting)
    stop, out = None, tmp_path / "tuned.csv"
    whole, unbroken = run(), seeds.copy()
    assert not set(seeds[:-4]) & set(seeds[-4:])
    seeds.clear()
    for stop in (6, 18):  # noqa: B007
        with pytest.raises(KeyboardInterrupt):
            run(out=out)
    with pytest.raises(mcts_rl.Error, match="other games"):
        run(out=out, confirm=6)
    stop = None
    resumed = run(out=out)
    assert seeds == unbroken
    assert resumed.agent == whole.agent
    assert resumed.result.agent.returns == whole.result.agent.returns
    (row,) = csv.DictReader(out.read_text().splitlines())
    assert row["agent"] == whole.agent
    assert not (tmp_path / "tuned.csv.journal").exists()


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ("c=1", "two numbers"),
        ("c=2,1", "lowest value first"),
        ("cc=1,2", "unknown key"),
        ("simulations=1,9", "budget"),
        ("solver=true,false", "with sweep"),
        ("mix=0,2", "from 0 to 1"),
        ("lookahead=0,3", "lookahead needs"),
    ],
)
def test_a_faulty_range_is_refused(command, vary, cause):
    said = command("tune", "mancala", "--agent", "uct", "--vary", vary)
    assert said.status == 2
    assert cause in said.err


def test_the_command_gives_json(command):
    words = "--agent", "uct", "--games", 8, "--confirm", 2, "--simulations", 5, "--json"
    found = command("tune", "tictactoe", "--vary", "c=0.1,2", *words).json
    assert 0.1 <= found["settings"]["c"] <= 2
    assert found["result"]["games"] == 2
