"""Everything that happens before a job's first trial. Any failure here stops the job."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from phoenix_harbor.config.connection import Connection
from phoenix_harbor.config.settings import Settings
from phoenix_harbor.mapping.experiments import recorded_dataset_names
from phoenix_harbor.model.records import JobFile, Json, Plan
from phoenix_harbor.model.shards import shard_of
from phoenix_harbor.output.log import Log
from phoenix_harbor.output.terminal import Terminal
from phoenix_harbor.phoenix.client import Phoenix
from phoenix_harbor.recorder.folder_lock import sole_recorder
from phoenix_harbor.recorder.opening.dataset_sync import Sync
from phoenix_harbor.recorder.opening.experiment_index import ExperimentIndex
from phoenix_harbor.recorder.opening.opener import Opener
from phoenix_harbor.recorder.recorder import Recorder
from phoenix_harbor.secrets.env_files import EnvFiles
from phoenix_harbor.secrets.masker import Masker
from phoenix_harbor.source.job_file import read_job_file, write_job_file
from phoenix_harbor.source.running import internals
from phoenix_harbor.source.running.plugin_kwargs import as_typed
from phoenix_harbor.source.tasks.grouping import arranged
from phoenix_harbor.workflows.live.recording import LiveRecording
from phoenix_harbor.workflows.live.tracing import start_tracing

if TYPE_CHECKING:
    from harbor.job import Job

    from phoenix_harbor.source.derived.source_jobs import SourceJobs


async def start_recording(
    job: Job, options: Mapping[str, Any], masker: Masker, terminal: Terminal, log: Log
) -> LiveRecording:
    try:
        from phoenix_harbor.source.running.follower import JobFollower
        from phoenix_harbor.source.running.job_plan import plans_of, saved_config
    except ImportError as error:
        raise internals.unsupported_harbor(str(error)) from error
    internals.require_internals(job, *internals.OF_EVERY_JOB)
    async with AsyncExitStack() as resources:
        resources.enter_context(sole_recorder(job.job_dir))
        config = saved_config(job)
        job_file, sources = read_job_file(job.job_dir, str(job.id)), None
        if config.get("source_jobs"):
            job_file, sources = _with_sources(job, config, job_file)
        settings = Settings.load(as_typed(options), job_file.options)
        connection = Connection.resolve(settings)
        masker.learn(connection.secrets)
        connecting = Phoenix.connect(connection, masker, settings.retry_seconds)
        phoenix = declaration = None
        if shard := shard_of(config):
            from phoenix_harbor.workflows.shards.joining import Declaration

            phoenix = await resources.enter_async_context(connecting)
            declaration = await Declaration.find(ExperimentIndex(phoenix), shard)
            settings = declaration.settings(as_typed(options), job_file.options)
        masker.follow(settings.users_rules)
        plans = plans_of(job, config, settings, job_file, terminal.warn, sources)
        secrets = plans[0].secrets
        masker.learn(secrets)
        env_files = EnvFiles(job_file.env_files, sys.argv)
        masker.learn(env_files.secrets(settings.users_rules, terminal.warn))
        job_file = replace(job_file, env_files=env_files.to_remember(secrets))
        phoenix = phoenix or await resources.enter_async_context(connecting)
        # A new job's id is new, so Phoenix can have nothing of it.
        index = ExperimentIndex(phoenix) if job.is_resuming and not shard else None
        only_name = settings.dataset or (plans[0].collection.name if len(plans) == 1 else None)
        begun = await index.of_job(str(job.id), only_name) if index else []
        openers = [
            Opener(
                phoenix=phoenix,
                plan=plan,
                settings=settings,
                terminal=terminal,
                sync=Sync.MIRROR,
                begun=begun,
                rivals=index,
            )
            for plan in arranged(plans, settings.dataset, recorded_dataset_names(begun))
        ]
        openers = declaration.join(openers, is_live=True) if declaration else openers
        follower = JobFollower(job)
        recorder = await Recorder.open(openers, follower.read)
        resources.push_async_callback(recorder.aclose)
        recorder.admit(job_file.repetitions)
        if shard:
            from phoenix_harbor.workflows.live.second_run import leave_out_recorded_trials

            leave_out_recorded_trials(job, shard, recorder, terminal)
        for conflict in recorder.failures.by_trial.values():
            raise conflict
        write_job_file(job.job_dir, _job_file(plans, settings, recorder, job_file), masker)
        await start_tracing(job, openers, recorder, job_file, resources)
        recording = LiveRecording(openers, recorder, follower, log, resources.pop_all())
    recording.begin()
    return recording


def _with_sources(job: Job, config: Json, job_file: JobFile) -> tuple[JobFile, SourceJobs]:
    from phoenix_harbor.source.folder.job_folder import open_sources
    from phoenix_harbor.source.running.live_reuse import live_reuse

    sources = open_sources(config, job.job_dir)
    # On a resume the first choice stands, though a source may have gained trials since.
    if sources.is_diff and not job_file.diff:
        job_file = replace(job_file, diff=live_reuse(job))
    return sources.inherited_by(job_file), sources


def _job_file(
    plans: list[Plan], settings: Settings, recorder: Recorder, earlier: JobFile
) -> JobFile:
    plan, tasks = plans[0], [task for plan in plans for task in plan.collection.tasks]
    [dataset, *others] = {tally.dataset for tally in recorder.tallies}
    graders = {t.digest: t.grader for t in tasks if t.digest and t.grader}
    return JobFile(
        job_id=plan.job_id,
        options=settings.worth_remembering() | {"dataset": None if others else dataset},
        agents=list(plan.configured_agents),
        trials={
            planned.name: (planned.agent_digest, placement.repetition)
            for planned, placement in recorder.placements.items()
        },
        setups=dict(plan.setups),
        graders=earlier.graders | graders,
        instruction_marks={
            t.digest: t.instruction_mark for t in tasks if t.digest and t.instruction_mark
        }
        | earlier.instruction_marks,
        env_files=earlier.env_files,
        diff=earlier.diff,
    )
