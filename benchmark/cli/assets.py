"""`vigen assets`: fill or check the cache of the paper's textures and clips.

`--assets paper` needs these files. The manifest is the list of all that can be downloaded.
"""

import argparse
from pathlib import Path

from vigen.benchmark.cli.flags import Flags

_Needs = dict[str, dict[str, set[str]]]  # the files that are needed, by suite and then by level


def add_arguments(add: Flags) -> None:
    add("action", "download, or only verify", choices=("fetch", "check"))
    add("--from DIR_OR_URL", "a copy of another machine's cache, in place of GitHub", dest="source")
    add("--suite S...", "only these suites' files (default: all suites)")
    add("--all", "the whole manifest, also files that no level uses")


def run(args: argparse.Namespace) -> int:
    from vigen.difficulty_presets import paper_pack
    from vigen.errors import RunError

    needs = _files_by_suite_and_level(args.suite)
    used = {file for levels in needs.values() for files in levels.values() for file in files}
    files = sorted(paper_pack.manifest() if args.all else used)
    absent: set[str] = set()
    if args.action == "fetch":
        if args.source and not (args.suite or args.all):
            absent = _absent_from_partial_copy(args.source, files, needs)
        files = [file for file in files if file not in absent]
        paper_pack.fetch(files, args.source)
    elif missing := paper_pack.missing(files):
        _print_levels_that_lack(set(missing), needs)
        raise RunError(
            f"{len(missing)} of {len(files)} files in {paper_pack.folder()} are missing or "
            f"damaged, such as {missing[0]}. Run `vigen assets fetch`."
        )
    print(f"{len(files)} files verified in {paper_pack.folder()}")
    if absent:
        print(f"{args.source} lacks {len(absent)} more. Fetch them from another copy, or GitHub.")
        _print_levels_that_lack(absent, needs)
    return 0


def _files_by_suite_and_level(suites: list[str] | None) -> _Needs:
    from vigen.difficulty_presets.loader import levels_of
    from vigen.tasks import registry

    return {
        suite: {
            name: {
                file for task in registry.tasks_of(suite) for file in level.pack_files(task.scene)
            }
            for name, level in levels_of(suite).items()
        }
        for suite in map(registry.find_suite, suites or registry.suites())
    }


def _absent_from_partial_copy(source: str, files: list[str], needs: _Needs) -> set[str]:
    """Return the files to do without, because neither the cache nor the folder `source` has them.

    The folder may be the cache of a machine that runs only some levels. One that serves no level
    is a mistake, so then nothing is left out, and `fetch` reports it.
    """
    from vigen.difficulty_presets import paper_pack

    held = {file for file in files if Path(source, file).is_file()}
    of_each_level = [wanted for levels in needs.values() for wanted in levels.values() if wanted]
    if not any(wanted <= held for wanted in of_each_level):
        return set()
    return set(paper_pack.missing(files)) - held


def _print_levels_that_lack(absent: set[str], needs: _Needs) -> None:
    for suite, levels in needs.items():
        if names := [name for name, files in levels.items() if files & absent]:
            print(f"Not ready in {suite}: {', '.join(names)}")
