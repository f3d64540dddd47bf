import os
import pty
import subprocess
import sys

from rich.text import Text

from vigen import progress
from vigen.results.render.text import terminal_table

NOTE_UNDER_A_BAR = """
from vigen.log import log
from vigen.progress import progress_bar

with progress_bar(400, "episodes") as bar:
    bar.advance(7)
    log.info("[red]My method[/red] :smile: " + "long " * 30)
"""


def test_a_log_gets_a_bar_a_minute_and_no_guess_from_a_part_of_an_episode(capsys, monkeypatch):
    with progress.progress_bar(400, "episodes") as bar:
        bar.advance(0.001)
        assert not capsys.readouterr().err
        monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
        bar.advance(0.001)
        assert "? left" in capsys.readouterr().err
        bar.advance(1, skipped=100)
    printed = capsys.readouterr()
    assert "1/300 episodes" in printed.err and "? left" not in printed.err and not printed.out


def test_on_a_terminal_a_note_stays_text_and_on_one_line():
    screen, terminal = pty.openpty()
    variables = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    subprocess.run([sys.executable, "-P", "-c", NOTE_UNDER_A_BAR], stderr=terminal, env=variables)
    shown = os.read(screen, 2**16).decode()
    os.close(screen), os.close(terminal)
    assert "[red]My method[/red] :smile: " + "long " * 29 in shown
    assert "7/400 episodes" in Text.from_ansi(shown.replace("\r", "")).plain


def test_a_table_keeps_names_as_text_and_wide_letters_in_line():
    rows = [["方法", "1.0"], ["[b]x[/b]", "22.0"]]
    assert terminal_table(["agent", "mean"], rows).splitlines() == [
        "agent     mean",
        "--------  ----",
        "方法       1.0",
        "[b]x[/b]  22.0",
    ]
