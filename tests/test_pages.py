"""The pages, in Chromium."""

import contextlib
import os
import queue
import re
import shutil
import threading
from pathlib import Path

import gymnasium as gym
import pytest
from playwright.sync_api import expect, sync_playwright

import mcts_rl
from mcts_rl.arena.human_seats import PlaySettings
from mcts_rl.arena.players import player_for
from mcts_rl.envs.registry import GAMES
from mcts_rl.files import guarding_files
from mcts_rl.viewer.server import application, serving
from mcts_rl.viewer.session import Command, Session

MARKUP = "</script><img src=x onerror=alert(1)>"
expect.set_options(timeout=120_000)  # a game may have to be compiled


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", offline])


@pytest.fixture
def page(browser, request, tmp_path, monkeypatch):
    """At a phone's width. With SCREENSHOTS=FOLDER, each test leaves one there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mcts_rl.arena.human_game.HINT_SECONDS", 0.02)
    monkeypatch.setattr("mcts_rl.viewer.tables.REVIEW_SECONDS", 0.2)
    page, faults = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    yield page
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(
            path=Path(folder, re.sub(r"\W", "_", request.node.name) + ".png"), full_page=True
        )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()
    assert not faults


@contextlib.contextmanager
def playing(page, env, seat=0, path=None, agent="uct", **options):
    session, faults = (
        Session(PlaySettings(env, options, player_for(agent, 50, None), seat, path, 0)),
        queue.Queue(),
    )

    def run():
        try:
            with guarding_files():
                session.start()
                session.run()
        except Exception as error:
            faults.put(error)
            session._announce(busy="", verdict=repr(error))

    with serving(session, 0) as address:
        (thread := threading.Thread(target=run)).start()
        try:
            page.goto(address)
            settled(page)
            yield session
        finally:
            session.send(Command("quit", None, None))
            thread.join()
            if not faults.empty():
                raise faults.get()


def settled(page):
    expect(page.locator("#status")).not_to_contain_text(re.compile("…|Loading"))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def move(page, key=None):
    before = page.locator("#log").text_content()
    chosen = f'[data-key="{key}"]' if key else '.target[aria-disabled="false"], #choices button'
    page.locator(chosen).first.click()
    expect(page.locator("#log")).not_to_have_text(before)
    settled(page)


@pytest.mark.parametrize("name", GAMES)
def test_a_whole_game_by_clicking(page, tmp_path, name):
    options = {"size": 4} if name in ("othello", "go", "hex") else {}
    with playing(page, name, seat=int(name == "mancala"), **options):
        while (status := page.locator("#status").text_content()) == "Your move":
            move(page)
    (path,) = tmp_path.iterdir()
    (game,) = mcts_rl.read_records(name, path, options=options)
    assert status.startswith(
        ("A draw", "You win", "You lose")[int(game.result) * (1 - 2 * (name == "mancala"))]
    )


def test_a_double_click_undo_the_keyboard_and_a_reload(page):
    pieces = page.locator(".piece")
    with playing(page, "connect4") as session:
        page.locator('[data-key="4"]').dblclick(delay=60)
        expect(pieces).to_have_count(2)
        session.send(Command("move", "1", session.state["turn"] - 1))  # from a stale tab
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
        expect(pieces).to_have_count(4)
        assert session.table.game.position.moves[::2] == [3, 4]
        page.reload()
        expect(pieces).to_have_count(4)
        settled(page)
        press(page, "Undo")
        expect(pieces).to_have_count(2)
        page.select_option("#level", "2")
        page.check("#heat")
        expect(page.locator(".heat").first).to_be_visible()
        press(page, "Hint")
        expect(page.locator("#findings")).to_contain_text("Visits")
        assert session.state["level"] == 2


def test_loading_reviewing_and_saving_keep_names_as_text(page, tmp_path):
    (given := tmp_path / "given.sgf").write_text(f"(;GM[1]SZ[5]KM[0.5]PW[{MARKUP}];B[aa];W[cc])")
    (broken := tmp_path / "broken.sgf").write_text("(;GM[1]SZ[5];B[aa];W[aa])")
    with playing(page, "go", size=7):
        page.set_input_files("#file", broken)
        expect(page.locator("#error")).to_contain_text("move 2, a5, is not legal")
        page.set_input_files("#file", given)
        expect(page.locator("#names")).to_contain_text(MARKUP)
        settled(page)
        move(page, "a1")
        with page.expect_download() as download:
            press(page, "Save")
        (game,) = mcts_rl.read_records("go", download.value.path(), options={"size": 5})
        assert (game.moves[:3], game.details["white"]) == ((0, 12, 20), MARKUP)
        press(page, "Review")
        page.locator('[data-key="mistake 1"]').click()
        expect(page.locator(".piece")).to_have_count(0)
    assert page.locator("img").count() == 0


def test_another_world_has_its_picture_and_a_button_for_each_action(page, tmp_path):
    with playing(page, "FrozenLake-v1", path="lake.npz", is_slippery=False):
        assert page.locator("#choices button").all_text_contents() == ["0", "1", "2", "3"]
        expect(page.locator("#scene img")).to_be_visible()
        move(page, "1")
    with playing(page, "FrozenLake-v1", path="lake.npz", is_slippery=False):
        for key in "12122":
            move(page, key)
        expect(page.locator("#status")).to_contain_text("Your return is 1")
        press(page, "Review")
        expect(page.locator("#findings")).to_contain_text("No mistake")
        last = page.locator("#scene img").get_attribute("src")
        page.locator(".chart").click()
        expect(page.locator("#scene img")).not_to_have_attribute("src", last)
        press(page, "New game")
        expect(page.locator("#log")).to_be_empty()
        move(page, "1")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lake-2.npz", "lake.npz"]


def test_a_seat_is_shown_only_what_it_may_see(page):
    with playing(page, "openspiel/kuhn_poker", seat=1) as session:
        state = session.table.game.subject
        assert page.locator("#scene").text_content() == state.information_state_string(1)
        assert str(state) not in str(session.state)
        press(page, "Review")
        expect(page.locator("#error")).to_contain_text("hidden")


def test_the_server_refuses_other_origins_and_hosts():
    session = Session(None)
    client, order = application(session).test_client(), {"name": "undo", "turn": 0}
    assert client.get("/state").status_code == 200
    assert client.get("/state", headers={"Host": "other.example"}).status_code == 400
    for origin, status in (("http://localhost:1", 403), ("null", 403), ("http://localhost", 204)):
        assert client.post("/command", json=order, headers={"Origin": origin}).status_code == status
    assert client.post("/command", json=order).status_code == 403
    assert session._commands.qsize() == 1


def test_the_explorer_opens_nodes_and_shows_their_boards(page, command, tmp_path):
    words = "plan", "connect4", "--agent", "rave:solver=true", "--moves", "4 4 3 3", "--seed", 0
    plan = command(*words, "--simulations", 5000, "--tree", tmp_path / "t.html", "--json").json
    page.goto((tmp_path / "t.html").as_uri())
    best = page.locator("tbody tr").nth(1)
    expect(best).to_contain_text(f"{max(plan['visits']):,}")
    expect(page.locator("thead")).to_contain_text("RAVE")
    best.click()
    expect(page.locator(".piece")).to_have_count(5)
    page.keyboard.press("ArrowRight")
    expect(page.locator(".piece")).to_have_count(6)
    expect(page.locator("tbody")).to_contain_text("win")


class Walk(gym.Env):
    metadata = {"render_modes": ["ansi"]}
    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Discrete(9)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += 1 + int(action * self.np_random.integers(3))
        return self.place, -1.0, self.place > 5, False, {}

    def render(self):
        return f"{MARKUP} at {self.place}"


@pytest.mark.parametrize("agent", ["uct", "uct:merge=true"])
def test_a_notebook_shows_each_outcome_as_the_world_renders_it(page, agent):
    env = Walk()
    shown = mcts_rl.explore(
        mcts_rl.Planner(env, agent, simulations=400, seed=0), *env.reset(seed=0)
    )
    assert (shown.plan.action, env.place, env.render_mode) == (1, 0, None)
    page.set_content(f"<body style='margin: 0'>{shown._repr_html_()}")
    frame, places = page.frame_locator("iframe"), set()
    frame.locator("tbody tr", has_text=re.compile(r"^▸ 1")).click()
    for number in (1, 2, 3):
        frame.get_by_text(f"outcome {number}").first.click()
        frame.get_by_text(f"outcome {number}").first.click()
        place = re.search(r"Observation: \((\d)", frame.locator("#about").text_content())[1]
        expect(frame.locator("#scene")).to_have_text(f"{MARKUP} at {place}")
        places.add(place)
    assert places == {"1", "2", "3"}


def test_the_episode_viewer_steps_through_frames(page, command, tmp_path):
    words = "plan", "CartPole-v1", "--set", "max_episode_steps=12", "--simulations", 30, "--seed", 0
    assert "return 12" in command(*words, "--agent", "uct", "--watch", tmp_path / "e.html").out
    page.goto((tmp_path / "e.html").as_uri())
    first = page.locator("#scene img").get_attribute("src")
    for _ in range(4):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#status")).to_contain_text("Step 5 of 12")
    expect(page.locator("#returns")).to_contain_text("real return +8.000")
    assert page.locator("#scene img").get_attribute("src") != first
