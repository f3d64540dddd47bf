"""From a request to the runs that it asks for. All input is checked here, before any work.

An entry is one agent on one task, and a cell is an entry at one level and variant. A protocol is
all that defines a test. A study is `--suite all`, which makes a run for each suite, and a shard is
the part of a run that `--shard I/N` selects. Start with `prepare`.
"""

import platform
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

from vigen.benchmark.agents.entries import find_entries
from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.evaluation.batches import PlannedCell, file_name
from vigen.benchmark.evaluation.log_check import check_against_logs
from vigen.benchmark.evaluation.protocol import protocol_of
from vigen.benchmark.evaluation.sharding import cells_of_shard, parse_shard
from vigen.benchmark.evaluation.study import split_study
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.parallel.carla_servers import ServerPool
from vigen.benchmark.parallel.cluster import Cluster
from vigen.benchmark.parallel.machine import processor_name
from vigen.benchmark.parallel.resources import worker_bytes
from vigen.benchmark.parallel.versions import RECORDED_PACKAGES
from vigen.benchmark.request import ALL_SUITES, EvaluationRequest
from vigen.difficulty_presets.factors import select_levels
from vigen.difficulty_presets.packs import find_pack
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError
from vigen.files import short_id
from vigen.results.records.run_info import AgentInfo, ProtocolInfo, RunInfo, Shard
from vigen.results.records.runs import INFO_FILE, stored_in
from vigen.tasks import registry
from vigen.tasks.carla.versions import RELEASE
from vigen.tasks.render import DEFAULT_RENDERER, find_renderer

RUNS_FOLDER = Path("runs")


@dataclass(frozen=True)
class Plan:
    """A plan holds the checked request, the cells and the folder of one suite's run."""

    request: EvaluationRequest
    cells: list[PlannedCell]
    info: RunInfo  # what the run records about itself, beside its episodes
    folder: Path
    servers: ServerPool | None  # CARLA's; None in other suites and in a dry run
    in_study: bool = False  # then `folder` lies inside the study's folder

    @property
    def episodes(self) -> int:
        """Return how many episodes the finished run holds, with any that are already stored."""
        return sum(len(cell.wanted) for cell in self.cells)


def prepare(request: EvaluationRequest, servers_held: ExitStack | None) -> tuple[Path, list[Plan]]:
    """Check the request, and return the folder that will hold everything and a plan a suite.

    `servers_held` keeps CARLA's servers running. A dry run gives None, and then no server is
    contacted and no episode is played.
    """
    shard = None if request.shard is None else parse_shard(request.shard)
    request = _with_canonical_names(request)
    if request.suite != ALL_SUITES:
        plan = _plan(request, entries=None, shard=shard, servers_held=servers_held)
        folder = _folder(request, plan.folder.name, shard)
        return folder, [replace(plan, folder=folder)]
    plans = [
        _plan(suite_request, entries, shard, servers_held)
        for suite_request, entries in split_study(request)
    ]
    folder = _folder(request, f"all-{short_id(sorted(plan.folder.name for plan in plans))}", shard)
    if (folder / INFO_FILE).exists():
        raise InputError(f"{folder} holds the run of one suite. Choose another --out.")
    plans = [replace(plan, folder=folder / plan.info.suite, in_study=True) for plan in plans]
    for plan in plans:
        stored_in(plan.folder, plan.info)  # raises now if the folder holds another run
    return folder, plans


def admit_workers(cluster: Cluster, plans: Sequence[Plan]) -> int:
    """Check the cluster's workers, and return how many jobs they can run at a time now."""
    cells = [cell for plan in plans if plan.request.scheduler for cell in plan.cells]
    if any(cell.entry.live is not None for cell in cells):
        raise InputError(
            "An object of this process cannot go to a cluster. Give a checkpoint or "
            "file.py:factory, or leave scheduler out."
        )
    renderer = plans[-1].request.renderer
    return cluster.require(_simulators(cells), renderer, worker_bytes(renderer))


def _plan(
    request: EvaluationRequest,
    entries: list[Entry] | None,
    shard: Shard | None,
    servers_held: ExitStack | None,
) -> Plan:
    """Plan one suite's run. Its folder is only a default name, which `prepare` replaces.

    A study has found its `entries` already. With None, they are found here.
    """
    levels = _levels(request)
    servers = None
    if registry.tasks_of(request.suite)[0].needs_server:
        request = _without_scenery(request)
        if request.scheduler:
            raise InputError(
                "CARLA's servers are not reached through Dask. Leave --scheduler out, and give "
                "--carla several servers or run a --shard on each machine."
            )
        servers = ServerPool(request, levels) if servers_held else None
    elif request.carla or request.carla_root:
        raise InputError(f"The {request.suite} suite uses no CARLA server. Leave that flag out.")
    entries = entries or find_entries(request, levels)
    if request.video and any("rgb" not in entry.sensors.modalities for entry in entries):
        raise InputError("--video films the agent's RGB frames. Add rgb to the modalities.")
    if request.checks_logs and servers_held:  # a dry run plays nothing
        entries = check_against_logs(entries, replace(request.for_this_machine(), levels=levels))
    server_version = RELEASE
    if servers and servers_held:
        server_version = servers_held.enter_context(servers).check()
    cells = _cells(entries, levels, request, server_version)
    info = _run_info(cells, request, shard)
    if shard:
        cells = cells_of_shard(cells, shard)
    return Plan(request, cells, info, Path(_default_name(info, levels)), servers)


def _folder(request: EvaluationRequest, default_name: str, shard: Shard | None) -> Path:
    if request.out:
        return Path(request.out).expanduser()
    if shard:
        return RUNS_FOLDER / f"{default_name}-in-{shard.count}" / f"shard-{shard.index}"
    return RUNS_FOLDER / default_name


def _simulators(cells: Sequence[PlannedCell]) -> set[str]:
    return {name for cell in cells for name in cell.entry.task.simulators}


def _without_scenery(request: EvaluationRequest) -> EvaluationRequest:
    """Return the request with the default renderer and assets, since CARLA uses neither."""
    plain = replace(request, renderer=DEFAULT_RENDERER, assets="builtin")
    if (plain.renderer, plain.assets) != (request.renderer, request.assets):
        note("CARLA draws its own scenes, so --renderer and --assets change nothing.")
    return plain


def _with_canonical_names(request: EvaluationRequest) -> EvaluationRequest:
    """Return the request with its names in their standard spelling, and check its device."""
    if request.device != "cpu" and not request.scheduler:  # or else it is the workers' device
        from vigen.baselines.devices import find_device

        find_device(request.device)
    return replace(
        request,
        suite=ALL_SUITES if request.is_study else registry.find_suite(request.suite),
        renderer=find_renderer(request.renderer),
        assets=find_pack(request.assets),
    )


def _levels(request: EvaluationRequest) -> list[Level]:
    levels: dict[str, Level] = {}
    selected = select_levels(
        request.suite, request.levels, request.factors, request.intensities, request.videos
    )
    for level in selected:
        if levels.setdefault(level.name, level) != level:
            raise InputError(f"Two levels are named '{level.name}'. Give one another `name`.")
    _note_footage(list(levels.values()), request)
    return list(levels.values())


def _note_footage(levels: Sequence[Level], request: EvaluationRequest) -> None:
    """Tell the user which background clips the levels play, where that may surprise."""
    # A level's footage is the user's own clips, from --videos. These levels play other clips.
    with_clips = [level for level in levels if level.background and not level.footage]
    if request.videos and with_clips:
        note(f"{', '.join(level.name for level in with_clips)}: --videos does not apply.")
    elif any(level.source == "dcs" for level in with_clips):
        note(
            f"Distracting Control plays the {request.assets} pack's clips. Its papers use DAVIS "
            "2017: give its folder with --videos."
        )
    for level in levels:
        if footage := level.footage:
            kind = "DAVIS" if footage.is_davis else "your footage"
            first = Path(footage.clips[0]).name
            note(f"{level.name}: {len(footage.clips)} clips of {kind}, from {first} on.")


def _cells(
    entries: list[Entry], levels: list[Level], request: EvaluationRequest, server_version: str
) -> list[PlannedCell]:
    """Return a cell for each level, entry and variant. Cells of one test share their protocol."""
    protocols: dict[tuple[object, ...], ProtocolInfo] = {}
    cells = []
    for level in levels:
        for entry in entries:
            test = (entry.task, level.name, entry.view, entry.action_repeat_at(level))
            if test not in protocols:
                protocols[test] = protocol_of(entry, level, request, server_version)
            cells += [
                PlannedCell(entry, level, variant, protocols[test]) for variant in level.variants
            ]
    return cells


def _run_info(
    cells: Sequence[PlannedCell], request: EvaluationRequest, shard: Shard | None
) -> RunInfo:
    """Return the run's description: its agents, protocols, command and package versions."""
    agents: dict[tuple[object, ...], AgentInfo] = {}
    for entry in dict.fromkeys(cell.entry for cell in cells):
        trained_with = entry.agent.trained_with
        info = AgentInfo(
            agent=entry.name,
            train_seed=entry.train_seed,
            sha256=entry.agent.sha256,
            checkpoint=entry.checkpoint,
            source=without_home(entry.agent.source),
            algorithm=entry.agent.algorithm,
            kind=entry.agent.kind,
            tasks=[],
            task_guessed=entry.task_guessed,
            network=entry.agent.network,
            flipped=entry.agent.flipped,
            weights=without_home(entry.agent.weights) if entry.agent.weights else None,
            weights_sha256=entry.agent.weights_sha256,
            repeatable=entry.agent.repeatable,
            trained_on=entry.agent.trained_on,
            train_frames=entry.agent.train_frames,
            trained_with=None if trained_with is None else list(trained_with),
        )
        tasks = agents.setdefault(info.identity, info).tasks
        if entry.task.name not in tasks:
            tasks.append(entry.task.name)
    packages = sorted({*RECORDED_PACKAGES, *_simulators(cells)})
    versions = {name: metadata.version(name) for name in packages}
    return RunInfo(
        suite=request.suite,
        suite_tasks=[task.name for task in registry.default_tasks(request.suite)],
        metric=registry.tasks_of(request.suite)[0].metric,
        command=[without_home(word) for word in request.command],
        versions={"python": platform.python_version(), **versions},
        processor=processor_name(),
        protocols=list({cell.protocol.id: cell.protocol for cell in cells}.values()),
        agents=list(agents.values()),
        shard=shard,
    )


def _default_name(info: RunInfo, levels: Sequence[Level]) -> str:
    """Name a run by what it scores, so that a command resumes its own run and no other."""
    agents = {short_id([*agent.identity, task]) for agent in info.agents for task in agent.tasks}
    identity = short_id([sorted(agents), sorted(protocol.id for protocol in info.protocols)])
    names = "+".join(sorted(level.name for level in levels)) if len(levels) < 5 else "levels"
    return file_name(f"{info.suite}-{names}-{identity}")
