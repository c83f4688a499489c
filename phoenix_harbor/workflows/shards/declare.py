"""One call of `shard`: declares a job's experiments, and writes a config for each shard."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

from phoenix_harbor.config.connection import Connection
from phoenix_harbor.config.settings import Settings
from phoenix_harbor.errors import BadInput
from phoenix_harbor.fingerprint.paths import AGENT_CODE
from phoenix_harbor.fingerprint.spec import UNKNOWN, own_import_path
from phoenix_harbor.mapping.shards import layout_metadata, revisions
from phoenix_harbor.model.digests import digest
from phoenix_harbor.model.records import Json, Plan
from phoenix_harbor.model.shards import Shard, ShardLayout, ShardPart, shard_of
from phoenix_harbor.output.terminal import Terminal
from phoenix_harbor.phoenix.client import Phoenix
from phoenix_harbor.recorder.opening.dataset_sync import Sync
from phoenix_harbor.recorder.opening.experiment_index import ExperimentIndex
from phoenix_harbor.recorder.opening.opener import Opener
from phoenix_harbor.recorder.sharing import filled_by_shard
from phoenix_harbor.recorder.target import ExperimentTarget
from phoenix_harbor.recorder.workers import all_of
from phoenix_harbor.secrets.known_values import secrets_in
from phoenix_harbor.secrets.masker import Masker
from phoenix_harbor.source.harness.config_file import read_document, read_job_config
from phoenix_harbor.source.running.resolved_job import WholeJob, resolve_job
from phoenix_harbor.source.shard_config import shard_config, write_config
from phoenix_harbor.source.tasks.grouping import arranged
from phoenix_harbor.workflows.shards import shards_folder
from phoenix_harbor.workflows.shards.answer import Declared, DeclaredExperiment, DeclaredShard
from phoenix_harbor.workflows.shards.durations import past_seconds
from phoenix_harbor.workflows.shards.shards_folder import ShardsLock
from phoenix_harbor.workflows.shards.split import Piece, split

# A repeat of the command may give these other values. They do not change what is recorded.
_MAY_CHANGE = ("retry_seconds", "fail_fast", "sync_dataset", "allow_mass_removal")


async def declare_shards(
    config: Path,
    count: int,
    folder: Path,
    options: Mapping[str, Any],
    masker: Masker,
    terminal: Terminal,
) -> Declared:
    settings = Settings.load(options)
    connection = Connection.resolve(settings)
    masker.learn(connection.secrets)
    masker.follow(settings.users_rules)
    job = await _read_job(config, settings, masker, terminal)
    plans = arranged(job.plans, settings.dataset, [])
    signature = _signature(job, count, settings)
    earlier = shards_folder.read_lock(folder, signature)
    async with Phoenix.connect(connection, masker, settings.retry_seconds) as phoenix:
        lock = earlier or await _choose(phoenix, plans, count, signature)
        plans = [replace(plan, job_id=lock.job_id, job_name=lock.job_name) for plan in plans]
        layouts = [_layout(plan, lock.pieces, settings, masker) for plan in plans]
        index = ExperimentIndex(phoenix) if earlier else None
        begun = await index.of_job(lock.job_id) if index else []
        openers = [
            Opener(
                phoenix=phoenix,
                plan=plan,
                settings=settings,
                terminal=terminal,
                sync=Sync.MIRROR,
                begun=begun,
                rivals=index,
                metadata=layout_metadata(layout),
            )
            for plan, layout in zip(plans, layouts, strict=True)
        ]
        openings = await all_of(opener.check() for opener in openers)
        # Before any write to Phoenix, so that a repeat after a failure finds what was made.
        shards_folder.write_lock(folder, lock, masker)
        opened = await all_of(map(Opener.targets, openers, openings))
        datasets = [
            _Dataset(plan.collection.name, layout, list(targets.values()))
            for plan, layout, targets in zip(plans, layouts, opened, strict=True)
        ]
        recorded = await _recorded_by_shard(phoenix, datasets)
    if withheld := layouts[0].withheld_patterns:
        terminal.warn(
            f"{withheld} of the secret patterns would give a secret away, so they are not passed "
            "on. Give every shard all the patterns, in HARBOR_PHOENIX_SECRET_PATTERNS."
        )
    shards = []
    for number, piece in enumerate(lock.pieces, 1):
        names = tuple(one.name for one in datasets if number in one.layout.parts)
        shard = Shard(number=number, count=count, job_id=lock.job_id, datasets=names)
        content = shard_config(job, lock.job_name, shard, piece.tasks, piece.attempts)
        path = shards_folder.config_path(folder, number, config)
        write_config(path, content, config, masker)
        shards.append(
            DeclaredShard(
                number=number,
                config=str(path),
                command=_command(path, phoenix.url if settings.endpoint else None),
                job_folder=str(Path(content.get("jobs_dir") or "jobs", content["job_name"])),
                tasks=[task_id for _, task_id in piece.tasks],
                first_repetition=piece.first_repetition,
                attempts=piece.attempts,
                trials=len(piece.tasks) * piece.attempts * len(plans[0].agents),
                recorded=recorded.get(number, 0),
                expected_seconds=lock.seconds[number - 1] if lock.seconds else None,
            )
        )
    return Declared(
        job_id=lock.job_id,
        job_name=lock.job_name,
        was_declared=bool(begun),
        tasks=sum(len(plan.collection.tasks) for plan in plans),
        tasks_with_past_durations=lock.timed_tasks,
        experiments=[
            DeclaredExperiment(
                dataset=target.dataset_name,
                name=target.name,
                id=target.experiment.id,
                link=target.link,
            )
            for dataset in datasets
            for target in dataset.targets
        ],
        shards=shards,
    )


@dataclass(frozen=True, slots=True)
class _Dataset:
    """One dataset of the job, with its experiments."""

    name: str
    layout: ShardLayout
    targets: list[ExperimentTarget]


async def _read_job(path: Path, settings: Settings, masker: Masker, terminal: Terminal) -> WholeJob:
    config = read_job_config(path)
    masker.learn([*secrets_in(config), *settings.users_rules.secrets_in(config)])
    if shard := shard_of(config):
        raise BadInput(f"{path} is already {shard}. Give the config of the whole job.")
    if config.get("source_jobs"):
        raise BadInput(
            f"{path} is a regrade or a diff, which takes its trials from other jobs and cannot be "
            "split. Run it as one job."
        )
    job = await resolve_job(read_document(path), settings, terminal.warn)
    masker.learn(job.plans[0].secrets)
    if len(job.plans[0].agents) < len(job.plans[0].configured_agents):
        raise BadInput(f"{path} lists the same agent twice. List it once, and raise n_attempts.")
    for setup in job.plans[0].setups.values():
        if setup.spec.get(AGENT_CODE) == UNKNOWN:
            raise BadInput(
                f"Cannot read the code of the agent {own_import_path(setup.config)}, so the shards "
                "could not check that they run the same. Install it or set PYTHONPATH, or do "
                f"without the check: --harness-ignore {AGENT_CODE}"
            )
    return job


def _signature(job: WholeJob, count: int, settings: Settings) -> str:
    tasks = [revisions(plan.collection.tasks) for plan in job.plans]
    harnesses = [setup.fingerprint for setup in job.plans[0].setups.values()]
    options = {k: v for k, v in settings.worth_remembering().items() if k not in _MAY_CHANGE}
    return digest([repr(job.document), count, tasks, harnesses, options])


async def _choose(phoenix: Phoenix, plans: list[Plan], count: int, signature: str) -> ShardsLock:
    each = await all_of(past_seconds(phoenix, plan) for plan in plans)
    known = {task: seconds for found in each for task, seconds in found.items()}
    usual = median(known.values()) if known else 1
    tasks = ((task.source, task.id) for plan in plans for task in plan.collection.tasks)
    # Sorted, because Harbor before 0.24 lists a folder's tasks in no fixed order.
    costs = {task: known.get(task, usual) for task in sorted(tasks, key=str)}
    pieces = split(costs, plans[0].repetitions, count)
    seconds = [round(one.attempts * sum(costs[task] for task in one.tasks), 3) for one in pieces]
    return ShardsLock(
        signature=signature,
        job_id=plans[0].job_id,
        job_name=plans[0].job_name,
        pieces=pieces,
        seconds=seconds if known else None,
        timed_tasks=len(known),
    )


def _layout(plan: Plan, pieces: list[Piece], settings: Settings, masker: Masker) -> ShardLayout:
    tasks = {(task.source, task.id): task for task in plan.collection.tasks}
    parts = {
        number: ShardPart(
            tasks=own,
            first_repetition=piece.first_repetition,
            last_repetition=piece.first_repetition + piece.attempts - 1,
        )
        for number, piece in enumerate(pieces, 1)
        if (own := revisions(tasks[key] for key in piece.tasks if key in tasks))
    }
    options: Json = {name: masker(value) for name, value in settings.worth_remembering().items()}
    # A pattern can be the secret itself, and must then stay out of Phoenix.
    if patterns := [one for one in settings.secret_patterns if masker(one) == one]:
        options["secret_patterns"] = patterns
    else:
        options.pop("secret_patterns", None)
    return ShardLayout(
        count=len(pieces),
        sources=list(dict.fromkeys(source for source, _ in tasks)),
        parts=parts,
        options=options,
        withheld_patterns=len(settings.secret_patterns) - len(patterns),
    )


async def _recorded_by_shard(phoenix: Phoenix, datasets: list[_Dataset]) -> dict[int, int]:
    recorded: dict[int, int] = {}
    for dataset in datasets:
        for target in (one for one in dataset.targets if one.experiment.run_count):
            runs = await phoenix.runs_without_scores(target.experiment.id)
            for number, filled in filled_by_shard(dataset.layout, target.version, runs).items():
                recorded[number] = recorded.get(number, 0) + filled.runs
    return recorded


def _command(config: Path, endpoint: str | None) -> str:
    words = ["harbor", "run", "--config", str(config), "--yes", "--plugin", "phoenix"]
    return shlex.join([*words, "--plugin-kwarg", f"endpoint={endpoint}"] if endpoint else words)
