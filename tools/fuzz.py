"""Feed damaged checkpoints, level files and score tables to their readers.

    python -m tools.fuzz --cases 2000 --seed 1

A reader may accept a file or refuse it with an InputError. Any other error is a finding: it is
printed, its file is kept, and the exit status is 1. The seed decides the damage.
"""

import argparse
import copy
import datetime
import io
import math
import random
import re
import resource
import sys
import tempfile
import traceback
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import psutil
import torch
import yaml

import vigen
from vigen.baselines.checkpoint import save_checkpoint
from vigen.baselines.loading.load import REFERENCE_FOLDER
from vigen.baselines.networks import DmcGbPolicy, DrQV2Policy
from vigen.difficulty_presets.loader import PRESETS, load_level
from vigen.results.sources.loading import load_evidence
from vigen.results.views.report import summarize_evidence
from vigen.tasks import registry
from vigen.tasks.carla.levels import check_level as check_drive
from vigen.tasks.identity import describe

SPARE_MEMORY = 2**30  # bytes that the process may grow by, on Linux
# Two valid tables to damage: one with a row for each score, and one with a row for each episode.
SCORES = [
    ["algorithm", "suite", "task", "level", "variant", "seed", "metric", "value", "protocol"],
    *(
        ["Mine", "robosuite", task, "hard", "", seed, "return", 7.5 * seed, ""]
        for task in ("door", "lift")
        for seed in (1, 2)
    ),
    ["Ours", "adroit", "pen", "easy", "", 1, "success_percent", 40, "a"],
]
EPISODES = [
    ["agent", "train_seed", "suite", "task", "level", "episode", "return", "success", "length"],
    *(
        ["Mine", s, "robosuite", "lift", "hard", k, s + k / 2, k, 500]
        for s in (1, 2)
        for k in (0, 1)
    ),
]
# What replaces a value in a checkpoint, a level or a table.
NUMBERS = [0, -1, 1, 3, 2049, 10**9, 10**30, 0.5, -1e308, 1e308, 5e-324, math.nan, math.inf]
TEXTS = ["", " ", "x", "all", "hard", "../x", "a/b", "a\nb", "=1+1", "\u00b2", "\u0663", "9" * 5000]
CONTAINERS: list[Any] = [[], [[]], [1, 2], [0, 0, 0], ["x"], {}, {"x": 1}, {1: {}}]
PLAIN_VALUES: list[Any] = [None, True, *NUMBERS, *TEXTS, *CONTAINERS]

# What is put among a file's bytes.
ENCODINGS_AND_SPACES = [
    b"\x00",
    b"\xff\xfe",
    b"\xed\xa0\x80",
    b"\xef\xbb\xbf",
    b"\r",
    b"\n",
    b"\t",
    b"  ",
]
QUOTES_AND_BREAKS = [b'"', b"'", b"\\", b"#", b"|", b"<", b"&#0;", b"\xc2\x85", b"\xe2\x80\xa8"]
SYNTAX = [
    b",",
    b";",
    b":",
    b": ",
    b"- ",
    b"? ",
    b"[",
    b"]",
    b"{",
    b"}",
    b"&a ",
    b"*a",
    b"<<: ",
    b"%",
]
YAML_TAGS = [
    b"!!set ",
    b"!!bool ",
    b"!!int ",
    b"!!float ",
    b"!!binary ",
    b"!!timestamp ",
    b"!!map ",
    b"!!omap ",
]
LITERALS = [b"---\n", b'"\\ud800"', b'"\\0"', b"0x", b"1e999", b"1e308", b"-", b"9" * 400]
WORDS = ENCODINGS_AND_SPACES + QUOTES_AND_BREAKS + SYNTAX + YAML_TAGS + LITERALS


def damaged_bytes(content: bytes, rng: random.Random) -> bytes:
    """Return the content with a few bytes changed, inserted, repeated or dropped."""
    for _ in range(rng.randint(1, 3)):
        # A zip file keeps its structure at its two ends.
        near_an_end = rng.randint(-min(len(content), 1500), min(len(content), 1500))
        at = rng.choice([near_an_end, rng.randint(0, len(content))]) % (len(content) + 1)
        before, after = content[:at], content[at:]
        span = rng.randint(1, 12)
        content = rng.choice(
            [
                before + rng.randbytes(1) + after[1:],
                before + rng.choice([b"\x00", b"\xff"]) * len(after[:4]) + after[4:],
                before + rng.choice(WORDS) + after,
                before + rng.choice(WORDS) + after[span:],
                before + after[:span] + after,
                before + after[span:],
                before if rng.random() < 0.3 else content,
            ]
        )
    return content


def damaged_text(content: bytes, rng: random.Random) -> bytes:
    """Return the text with a word or a number replaced, which leaves most of the syntax whole."""
    found = rng.choice(list(re.finditer(rb"[\w.]+|$", content)))
    word = rng.choice(WORDS) + rng.choice([b"", found[0]])
    return content[: found.start()] + word + content[found.end() :]


def damaged_member(content: bytes, suffix: str, rng: random.Random) -> bytes:
    """Return the zip file with one member damaged. Its checksums hold, so a parser meets it."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        chosen = rng.choice([name for name in old.namelist() if name.endswith(suffix)])
        damage = rng.choice([damaged_bytes, damaged_text])
        for name in old.namelist():
            new.writestr(name, damage(old.read(name), rng) if name == chosen else old.read(name))
    return result.getvalue()


def damaged_tree(tree: Any, values: list[Any], rng: random.Random) -> Any:
    """Return a copy with an entry or two, at any depth, dropped, renamed or changed.

    `tree` is nested dicts and lists, and `values` are the replacements to choose from.
    """

    def places(node: Any, depth: int) -> Iterator[tuple[int, Any, Any]]:
        if isinstance(node, dict | list):
            for key in node if isinstance(node, dict) else range(len(node)):
                yield depth, node, key
                yield from places(node[key], depth + 1)

    # As deepcopy's memo, this keeps the tensors from being copied.
    tensors = {id(n[k]): n[k] for _, n, k in places(tree, 0) if isinstance(n[k], torch.Tensor)}
    tree = copy.deepcopy(tree, tensors)
    for _ in range(rng.randint(1, 2)):
        if not (found := list(places(tree, 0))):
            break
        depth = rng.choice(sorted({place[0] for place in found}))
        _, node, key = rng.choice([place for place in found if place[0] == depth])
        old = node[key]
        roll = rng.random()
        if roll < 0.1:
            del node[key]
        elif roll < 0.2 and isinstance(node, dict):
            node[rng.choice([None, 3, "", "x", "module.", "levels", "extends"])] = node.pop(key)
        elif roll < 0.7 and isinstance(old, torch.Tensor) and id(old) in tensors:
            node[key] = rng.choice(TENSOR_CHANGES)(old)
        else:
            node[key] = copy.deepcopy(rng.choice(values))
    return tree


TENSOR_CHANGES: list[Callable[[torch.Tensor], torch.Tensor]] = [
    *(lambda t, kind=kind: t.to(kind) for kind in (torch.int8, torch.bool, torch.half)),
    lambda t: t.to(torch.complex64),
    lambda t: t.to(torch.float8_e4m3fn),
    lambda t: t.to("meta"),
    lambda t: t.to_sparse(),
    lambda t: t * math.nan,
    lambda t: t[None],
    lambda t: t.new_zeros(0, *t.shape[1:]),
    lambda t: t.new_zeros(1).expand(10**9, *t.shape[1:]),
]


def saved(content: object, **options: Any) -> bytes:
    file = io.BytesIO()
    torch.save(content, file, **options)
    return file.getvalue()


@cache
def checkpoints() -> list[Any]:
    """Return the contents of valid checkpoints to damage: bare weights, and vigen's own format."""
    torch.manual_seed(0)
    small = {"feature_size": 2, "hidden_size": 2}
    policies = [DrQV2Policy(2, **small), DmcGbPolicy(2, **small)]
    samples = [policy.state_dict() for policy in policies]
    with tempfile.TemporaryDirectory() as folder:
        for policy in policies:
            facts = {"task": "dmc/finger-spin", "train_seed": 1, "action_repeat": 2}
            save_checkpoint(Path(folder, "own.pt"), policy, algorithm="mine", **facts)
            samples.append(torch.load(Path(folder, "own.pt")))
    return [*samples, torch.load(REFERENCE_FOLDER / "adroit-door.pt")]


def checkpoint_case(folder: Path, rng: random.Random) -> Callable[[], object]:
    """Write a damaged checkpoint into `folder`, and return a function that reads it."""
    sample = rng.choice(checkpoints())
    roll = rng.random()
    if roll < 0.6:
        content = saved(damaged_tree(sample, [*PLAIN_VALUES, torch.zeros(2, 2), b"x"], rng))
    elif roll < 0.8:
        content = damaged_member(saved(sample), ".pkl", rng)
    else:
        content = damaged_bytes(saved(sample, _use_new_zipfile_serialization=roll < 0.9), rng)
    path = folder / "agent.pt"
    path.write_bytes(content)

    def read() -> None:
        agent = vigen.load_agent(path)
        parts = getattr(agent.observation_space, "spaces", {"pixels": agent.observation_space})
        agent.act({name: np.zeros(part.shape, part.dtype) for name, part in parts.items()})

    return read


@cache
def levels() -> list[tuple[str, Any]]:
    """Return valid levels to damage, each as its suite's name and its parsed YAML."""
    files = {path.stem: yaml.safe_load(path.read_text()) for path in sorted(PRESETS.glob("*.yaml"))}
    found = [(suite, level) for suite, file in files.items() for level in file["levels"].values()]
    for _, level in found:
        for scenes in level.get("texture", {}).get("scenes", {}).values():
            del scenes[1:]  # for speed
    return found + [(suite, {"extends": "hard", "version": 2, "name": "a"}) for suite in files]


def preset_case(folder: Path, rng: random.Random) -> Callable[[], object]:
    """Write a damaged level file into `folder`, and return a function that reads it."""
    suite, sample = rng.choice(levels())
    sample = rng.choice([sample, {"format_version": 1, "suite": suite, "levels": {"a": sample}}])
    if rng.random() < 0.5:
        sample = damaged_tree(sample, [*PLAIN_VALUES, datetime.date(2024, 1, 2), b"x", {1}], rng)
        content = yaml.safe_dump(sample, sort_keys=False).encode()
    else:
        content = yaml.safe_dump(sample, default_flow_style=None).encode()
        content = rng.choice([damaged_bytes, damaged_text])(content, rng)
    path = folder / "level.yaml"
    path.write_bytes(content)

    def read() -> None:
        level = load_level(suite, path)
        task = registry.default_tasks(suite)[0]
        level.model_dump_json()
        if task.needs_server:
            check_drive(level)
        else:
            describe(task, level, "portable", "builtin")

    return read


def workbook(rows: list[list[Any]]) -> bytes:
    """Return the rows as an Excel file, with two cells merged."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([c if isinstance(c, int | float | str) else str(c) for c in row])
    book.active.merge_cells("A2:A3")
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def table_case(folder: Path, rng: random.Random) -> Callable[[], object]:
    """Write a damaged score table into `folder`, and return a function that reads it."""
    rows = copy.deepcopy(rng.choice([SCORES, SCORES, EPISODES]))
    roll = rng.random()
    for _ in range(rng.randint(0, 2)):
        rng.choice(rows[1:])[rng.randrange(len(rows[0]))] = rng.choice(PLAIN_VALUES)
    delimiter = rng.choice(",;\t")
    encoding = rng.choice(["utf-8", "utf-8", "utf-16"])
    content = "\n".join(delimiter.join(map(str, row)) for row in rows).encode(encoding)
    if roll < 0.4:
        content = rng.choice([damaged_bytes, damaged_text])(content, rng)
    elif roll < 0.5:
        content = workbook(rows)
    elif roll < 0.65:
        content = damaged_member(workbook(SCORES), rng.choice(["sheet1.xml", ".xml"]), rng)
    elif roll < 0.7:
        content = damaged_bytes(workbook(SCORES), rng)
    path = folder / "scores.csv"
    path.write_bytes(content)

    def read() -> None:
        summary = summarize_evidence(load_evidence([str(path)], registry), "t")
        for text in (summary.to_text(), summary.to_markdown(), summary.to_csv()):
            text.encode()

    return read


READERS = {"checkpoint": checkpoint_case, "preset": preset_case, "table": table_case}


def fuzz(reader: str, seed: int, cases: int, keep: Path) -> Counter[str]:
    """Count the files that a reader accepts, refuses and fails on. Show each failing line once."""
    outcomes: Counter[str] = Counter(accepted=0, refused=0, failed=0)
    shown = set()
    for number in range(cases):
        with tempfile.TemporaryDirectory() as folder:
            read = READERS[reader](Path(folder), random.Random(f"{reader} {seed} {number}"))
            try:
                read()
                outcomes["accepted"] += 1
            except vigen.InputError:
                outcomes["refused"] += 1
            except Exception as error:
                outcomes["failed"] += 1
                place = traceback.extract_tb(error.__traceback__)[-1]
                kind = (type(error), place.filename, place.lineno)
                if kind not in shown:
                    shown.add(kind)
                    [path] = Path(folder).iterdir()
                    keep.mkdir(parents=True, exist_ok=True)
                    kept = keep / f"{seed}-{number}-{path.name}"
                    kept.write_bytes(path.read_bytes())
                    print(f"{kept}:", "".join(traceback.format_exception(error, limit=-3))[:1500])
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("--reader", nargs="+", choices=READERS, default=list(READERS))
    parser.add_argument("--cases", type=int, default=1000, help="for each reader (default: 1000)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/fuzz"), help="for files that fail")
    args = parser.parse_args()
    torch.set_num_threads(1)
    if sys.platform == "linux":  # a file that takes the memory is a finding too
        cap = psutil.Process().memory_info().data + SPARE_MEMORY
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    failed = 0
    for reader in args.reader:
        outcomes = fuzz(reader, args.seed, args.cases, args.out)
        print(f"{reader}: {', '.join(f'{n} {name}' for name, n in outcomes.items())}", flush=True)
        failed += outcomes["failed"]
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
