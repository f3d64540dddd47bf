import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
NAMES = ["=1+1", "<b>x</b>", "a_b & 50%", '"><img src=x>']
# Uses the page as a reader would, and leaves what it saw in the document.
READER = """
<script>
const shown = selector => [...document.querySelectorAll(selector)].filter(e => e.checkVisibility());
const names = () => shown("tbody tr").map(row => row.cells[1].textContent);
const click = label => shown("th button").find(b => b.textContent === label).click();
function choose(name, value) {
  const field = document.querySelector(`[name=${name}]`);
  field.value = value;
  field.dispatchEvent(new Event("input", {bubbles: true}));
}
const seen = {rankings: shown("section").length, markup: shown("main b, main img").length};
choose("source", "measured");
choose("task", "lift");
seen.ranked = names();
seen.marks = shown("tbody tr").map(row => {
  const [mean, interval] = [...row.querySelectorAll("i")].map(i => i.getBoundingClientRect());
  return [interval.left, (mean.left + mean.right) / 2, interval.right];
});
click("score");
seen.ascending = names();
click("score");
seen.descending = names();
choose("search", "A_B");
seen.found = names();
choose("suite", "adroit");
seen.empty = shown("#empty").length;
seen.requests = performance.getEntriesByType("resource").length;
document.body.dataset.seen = JSON.stringify(seen);
</script>
"""


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH: apt-get install chromium")
def test_the_page_sorts_filters_and_keeps_names_as_text(tmp_path, full_run, cli):
    board = ["--leaderboard", "board.csv"]
    cli("submit", "published", *board)
    for name, base in zip(NAMES, [400, 90, 30, 4], strict=True):  # not in order as text
        run = full_run(name, score=lambda e, base=base: base + 2 * e.seed)
        cli("submit", run, "--name", name, *board)
    cli("leaderboard", "--html", *board)
    page = Path("results/leaderboard.html").read_text()
    assert "http" not in page
    (tmp_path / "used.html").write_text(page.replace("</body>", f"{READER}</body>"))
    command = [
        *(CHROMIUM, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        *(f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"),
        (tmp_path / "used.html").as_uri(),
    ]
    document = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True)
    seen = json.loads(html.unescape(re.search(r'data-seen="([^"]*)"', document.stdout)[1]))
    assert seen["rankings"] == page.count("<section") > 40
    assert seen["ranked"] == seen["descending"] == seen["ascending"][::-1] == NAMES
    assert all(low < mean < high for low, mean, high in seen["marks"])
    assert seen["marks"] == sorted(seen["marks"], reverse=True)
    assert (seen["found"], seen["empty"]) == (["a_b & 50%"], 1)
    assert (seen["markup"], seen["requests"]) == (0, 0)
