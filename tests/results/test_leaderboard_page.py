"""These test the leaderboard's web page, in a browser where one is installed."""

import html
import json
import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from vigen.results.leaderboard.page import PICTURES
from vigen.tasks import registry

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
NAMES = ["=1+1", "<b>x</b>", "a_b & 50%", '"><img src=x>']
BOARD = ["--leaderboard", "board.csv"]
# Uses the page as a reader would, in a frame of each width, and leaves what it saw in the document.
READER = """
<body><script>
const seen = {};
function read(frame) {
  const page = frame.contentDocument, saw = seen[frame.width] = {};
  const shown = (selector, within = page) =>
    [...within.querySelectorAll(selector)].filter(each => each.checkVisibility());
  const overview = page.querySelector("table");
  const names = () => shown(".name", overview).map(name => name.textContent);
  const fits = each => each.getBoundingClientRect().right <= frame.width;
  saw.opening = shown("summary").filter(s => s.parentElement.open).map(s => s.textContent);
  saw.names = names();
  saw.fits = page.documentElement.scrollWidth <= frame.width && fits(overview);
  saw.pictures = shown(".picture", overview).filter(
    each => frame.contentWindow.getComputedStyle(each).backgroundImage.includes("webp")).length;
  saw.floor = shown(".floor", overview).length;
  saw.markup = page.querySelectorAll("b, img").length;
  shown("thead button", overview).find(button => button.textContent === "hard").click();
  saw.sorted = shown("tbody tr", overview).map(row => Number(row.cells[3].dataset.score));
  shown(".name").find(name => name.textContent === "=1+1").click();
  const [card] = shown("dialog");
  saw.card = card.innerText;
  saw.cardFits = fits(card) && card.scrollWidth <= card.clientWidth;
  saw.isModal = card.matches(":modal");
  saw.links = [...card.querySelectorAll("a")].map(link => link.href);
  card.click();
  saw.staysOpen = card.open;
  saw.intervals = shown(".spread", overview).filter(each => fits(each) && each.innerText).length;
  saw.scrolls = shown(".scroll").some(each => each.scrollWidth > each.clientWidth);
  const search = page.querySelector("input");
  search.value = "A_B";
  search.dispatchEvent(new Event("input"));
  saw.found = names();
  search.value = "drqv2";
  search.dispatchEvent(new Event("input"));
  saw.foundFolded = names();
  saw.requests = frame.contentWindow.performance.getEntriesByType("resource").length;
  document.body.dataset.seen = JSON.stringify(seen);
}
</script>
<iframe width="1280" height="800" onload="read(this)" srcdoc="PAGE"></iframe>
<iframe width="390" height="800" onload="read(this)" srcdoc="PAGE"></iframe>
<iframe width="320" height="800" onload="read(this)" srcdoc="PAGE"></iframe>
"""


@pytest.fixture
def board(full_run, cli):
    """Submit the paper's rows, floors and awkward names, and then edit one link in the file."""
    cli("submit", "published", *BOARD)
    for name in ("zero", "random"):
        floor = full_run(
            name, kind="floor", seeds=[None], score=lambda _: 3, levels=["train", "hard"]
        )
        cli("submit", floor, "--name", name, *BOARD)
    for name, base in zip(NAMES, [400, 90, 30, 4], strict=True):
        run = full_run(name, score=lambda e, base=base: base + 2 * e.seed)
        links = ["--paper-url", 'https://example.org/"><b>', "--code-url", "http://code"]
        about = ["--trained-on", "randomized", "--train-frames", 500000, *links]
        cli("submit", run, "--name", name, *(about if base == 400 else ()), *BOARD)
    file = Path("board.csv")
    file.write_text(file.read_text().replace("http://code", "javascript:alert(1)"))


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH: apt-get install chromium")
def test_the_page_reads_at_a_desk_and_on_a_phone(tmp_path, board, cli):
    cli("leaderboard", "--check", "--html", *BOARD)
    page = Path("results/leaderboard.html").read_text()
    (tmp_path / "used.html").write_text(READER.replace("PAGE", html.escape(page)))
    command = [
        CHROMIUM,
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    command.append((tmp_path / "used.html").as_uri())
    document = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True)
    seen = json.loads(html.unescape(re.search(r'data-seen="([^"]*)"', document.stdout)[1]))
    assert seen.keys() == {"1280", "390", "320"}
    for width, saw in seen.items():
        assert saw["opening"][0] == "all tasks, return"
        assert saw["names"][:4] == NAMES and len(saw["names"]) == 11
        assert saw["pictures"] == 4 and saw["floor"] >= 11 and saw["intervals"] == 4 + 4 * 7
        assert saw["isModal"] and not saw["staysOpen"] and saw["foundFolded"] == ["DrQ-v2"]
        assert width == "1280" or not saw["scrolls"]
        assert saw["fits"] and saw["cardFits"], width
        assert saw["sorted"] == sorted(saw["sorted"], reverse=True)
        for words in (
            "randomized",
            "500,000",
            "standard",
            "404.0 [399.0, 409.0]",
            "javascript:",
        ):
            assert words in saw["card"]
        assert saw["links"] == ["https://example.org/%22%3E%3Cb%3E"]
        assert (saw["found"], saw["markup"], saw["requests"]) == (["a_b & 50%"], 0, 0)


def test_the_terminal_has_the_same_overview_and_no_floor_is_ranked(board, cli):
    overview = cli("leaderboard", "--suite", "robosuite", *BOARD)
    assert "=1+1 measured [1] - - 404.0" in overview
    assert "[1] builtin assets, trained on randomized" in overview
    assert "SGQN published 257.5" in overview and re.search(r"floor measured \S+ \S+ 3.0", overview)
    assert "zero" not in overview + cli("leaderboard", "--level", "hard", *BOARD)
    assert "No method has a score" in cli("leaderboard", "--level", "train", *BOARD)


def test_links_can_be_added_later_and_the_records_word_on_training_stands(full_run, cli, read_csv):
    run = full_run()
    info = json.loads((run / "run.json").read_text())
    for agent in info["agents"]:
        agent |= {"trained_on": "randomized", "train_frames": 9}
    (run / "run.json").write_text(json.dumps(info))
    submit = "submit", run, "--name", "A", *BOARD
    assert "state randomized" in cli(*submit, "--trained-on", "train", status=2)
    cli(*submit)
    cli(*submit, "--code-url", "https://a")
    cli(*submit, "--paper-url", "https://b")
    about = ("trained_on", "train_frames", "code_url", "paper_url")
    rows = [[row[column] for column in about] for row in read_csv("board.csv")]
    assert rows == [["randomized", "9", "https://a", "https://b"]] * 4
    Path("board.csv").write_text(Path("board.csv").read_text().replace("randomized", "train"))
    assert "trained_on is 'train'" in cli("leaderboard", "--check", *BOARD, status=1)
    assert "https://" in cli(*submit, "--weights-url", "javascript:alert(1)", status=2)


def test_the_page_has_cited_scores_training_and_the_way_to_submit(cli):
    cli("submit", "published", *BOARD)
    cli("leaderboard", "--html", "page.html", "--manual", "https://example.org/manual/", *BOARD)
    page = BeautifulSoup(Path("page.html").read_text(), "html.parser")
    per_task = [d for d in page.select("details") if "all tasks" not in d.summary.text]
    assert sum(len(details.select("tr.cited td[data-score]")) for details in per_task) == 130
    for panel in page.select("dialog"):
        assert "not stated" not in panel.dl.text and panel.select("a[href^='https://arxiv.org']")
    assert "vigen submit" in page.select_one("#submit").text
    assert page.select("a[href='https://example.org/manual/leaderboard/']")
    pictures = {
        picture["class"][1] for picture in page.select("[aria-label^=robosuite][aria-label$=hard]")
    }
    assert len(pictures) == 3  # one for each task


@pytest.mark.parametrize("suite", registry.local_suites())
def test_each_task_has_its_own_pictures(root, suite):
    wanted = runpy.run_path(str(root / "tools/level_pictures.py"))["pictured_tests"](suite)
    assert {(p.parent.name, p.stem) for p in PICTURES.glob(f"{suite}/*/*")} == wanted
