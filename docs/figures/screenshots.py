"""Takes the manual's pictures of web pages: `python docs/figures/screenshots.py`."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

HERE, COMMAND = Path(__file__).parent, [sys.executable, "-m", "mcts_rl"]

with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 960, "height": 620})

    def show(*words):
        subprocess.run(
            [*COMMAND, "plan", *words, "page.html", "--seed", "1"], cwd=folder, check=True
        )
        page.goto(Path(folder, "page.html").as_uri())

    show("connect4", "--moves", "4 4 3", "--simulations", "20000", "--tree")
    page.locator("tbody tr").nth(1).click()
    page.screenshot(path=HERE / "explorer.png")

    show("CartPole-v1", "--set", "max_episode_steps=100", "--simulations", "100", "--watch")
    page.locator("#step").fill("40")
    page.screenshot(path=HERE / "episode.png")

    words = [*COMMAND, "play", "go", "--browser", "--simulations", "3000", "--seed", "1"]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        page.goto(server.stdout.readline().split()[2])
        for turn in range(1, 6):
            expect(page.locator("#status")).to_have_text("Your move", timeout=120_000)
            page.click("#hint")
            best = page.locator("#findings td").first.text_content()
            if turn < 5:
                page.click(f'[data-key="{best}"]')
                expect(page.locator("#log")).to_contain_text(f"{best},")
        page.check("#heat")
        page.screenshot(path=HERE / "play.png")
        server.terminate()
