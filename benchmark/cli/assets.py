"""`vigen assets`: fill or check the cache of the paper's textures and clips."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("fetch", "check"), help="download, or only verify")
    parser.add_argument(
        "--from",
        dest="source",
        metavar="DIR_OR_URL",
        help="take the files from a copy of another machine's cache, not from GitHub",
    )
    parser.add_argument("--suite", nargs="+", help="only these suites' files (default: all suites)")
    parser.add_argument(
        "--all", action="store_true", help="the whole manifest, also files that no level uses"
    )


def run(args: argparse.Namespace) -> int:
    from vigen.difficulty_presets import paper_pack
    from vigen.difficulty_presets.loader import levels_of
    from vigen.errors import RunError
    from vigen.tasks import registry

    used = {
        file
        for suite in args.suite or registry.suites()
        for task in registry.tasks_of(suite)
        for level in levels_of(task.suite).values()
        for file in level.pack_files(task.scene)
    }
    files = sorted(paper_pack.manifest() if args.all else used)
    if args.action == "fetch":
        paper_pack.fetch(files, args.source)
    elif missing := paper_pack.missing(files):
        raise RunError(
            f"{len(missing)} of {len(files)} files in {paper_pack.folder()} are missing or "
            f"damaged, such as {missing[0]}. Run `vigen assets fetch`."
        )
    print(f"{len(files)} files verified in {paper_pack.folder()}")
    return 0
