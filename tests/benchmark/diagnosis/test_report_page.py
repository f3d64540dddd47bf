import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from vigen.benchmark import cli

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
NAME = '="><img src=x><b>$x</b>'
# Looks at the page as a reader would, and leaves what it saw in the document.
READER = """
<script>
addEventListener("load", () => {
  const all = (selector, inside = document) => [...inside.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect();
  function pixels(image) {
    const canvas = document.createElement("canvas"), context = canvas.getContext("2d");
    context.drawImage(image, 0, 0);
    return context.getImageData(0, 0, 84, 25).data.join();
  }
  const [clean, shifted] = all("#strips article:first-of-type .row").map(row => all("img", row));
  parent.document.body.dataset["seen" + innerWidth] = JSON.stringify({
    title: document.querySelector("h1").innerText,
    verdict: document.querySelector("#verdict p").innerText,
    factors: all("#factors tbody tr").map(row => row.cells[0].innerText),
    charts: all(".charts img").length,
    broken: all("img").filter(image => !image.naturalWidth).length,
    film: all("#strips .film img").map(image => [image.naturalWidth, box(image).width > 0])[0],
    dropInView: all("#factors td:nth-child(4)").every(cell => box(cell).right <= innerWidth),
    strip: document.querySelector("#strips h3").innerText,
    labels: all("#strips article:first-of-type .row > span").map(label => label.innerText),
    lefts: [clean, shifted].map(strip => strip.map(image => box(image).left)),
    sameSky: pixels(clean[0]) === pixels(shifted[0]),
    scenes: all("#scenes .row").map(row => new Set(all("img", row).map(pixels)).size),
    overflow: document.documentElement.scrollWidth - innerWidth,
    markup: all("b").length,
    requests: performance.getEntriesByType("resource").length,
  });
});
</script>
"""


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH: apt-get install chromium")
def test_the_report_shows_its_findings_alone_and_keeps_names_as_text(rocking, here, capsys):
    """With real workers, which a `random.py` beside the agent must not disturb."""
    (here / "random.py").write_text("raise ImportError")
    shutil.copy(Path(__file__).with_name("agents") / "planted.py", "agents.py")
    quoted = NAME.replace('"', '""')
    Path("one.csv").write_text(
        f'path,agent,task\nagents.py:NeedsItsBackground,"{quoted}",rocking\n'
    )
    flags = "--agent one.csv --episodes 3 --factor light background --intensity 1 --workers 1"
    assert cli.main(["diagnose", *flags.split(), "--out", "out"]) == 0
    assert "hurts most is background" in capsys.readouterr().out
    assert f"'{NAME}".replace('"', '""') in Path("out/diagnosis.csv").read_text()
    page = Path("out/report.html").read_text()
    read = html.escape(page.replace("</body>", f"{READER}</body>"))
    frames = (f'<iframe width="{width}" srcdoc="{read}"></iframe>' for width in (1280, 320))
    (here / "alone.html").write_text(f"<body>{''.join(frames)}")
    command = [
        *(CHROMIUM, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        *(f"--user-data-dir={here / 'profile'}", "--dump-dom", (here / "alone.html").as_uri()),
    ]
    document = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True)
    seen, on_a_phone = (
        json.loads(html.unescape(re.search(rf'data-seen{width}="([^"]*)"', document.stdout)[1]))
        for width in (1280, 320)
    )
    assert on_a_phone["film"] == [2 * 84, True] and on_a_phone["dropInView"]
    assert on_a_phone["overflow"] <= 0
    assert seen["title"] == f"Diagnosis of {NAME} on dmc/rocking"
    assert seen["verdict"].startswith("The factor that hurts most is background.")
    assert seen["factors"] == ["background", "light", "all together"]
    assert seen["strip"].startswith("background, episode")
    assert seen["labels"] == ["clean\nreturn 16.0", "background\nreturn 0.0"]
    assert seen["lefts"][0] == seen["lefts"][1] == sorted(set(seen["lefts"][0]))
    assert not seen["sameSky"] and seen["scenes"] == [3, 1, 3] and seen["charts"] == 2
    assert seen["overflow"] <= 0
    assert (seen["broken"], seen["markup"], seen["requests"]) == (0, 0, 0)
