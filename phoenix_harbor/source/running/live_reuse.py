"""Which trials a running diff reuses. Harbor works that out as it plans, and keeps no record."""

from datetime import UTC, datetime

from harbor.job import Job

from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import DiffNotes, Reuse
from phoenix_harbor.source.json_files import read_optional
from phoenix_harbor.source.running import internals


def live_reuse(job: Job) -> DiffNotes:
    """Repeats Harbor's comparison, on the same tasks and source folders."""
    internals.require_internals(job, *internals.OF_A_DIFF)
    try:
        from harbor.job_diff import DiffAction, compare_job_trials, load_source_trials
        from harbor.job_plan import JobPlan
    except ImportError as error:
        raise internals.unsupported_harbor(str(error)) from error
    plan = JobPlan.from_resolved(
        job.config,
        task_configs=job._task_configs,
        metrics={},
        task_download_results=job._task_download_results,
    )
    folders = zip(job.config.source_jobs, job._source_job_dirs or (), strict=True)
    diff = compare_job_trials(plan, load_source_trials(list(folders)))
    places = {id(agent): place for place, agent in enumerate(job.config.agents)}
    reused = [
        Reuse(
            trial_id=str(found.source.id),
            folder=found.source.trial_dir.name,
            agent=places[id(config.agent)],
            task=lock.task.model_dump(mode="json", exclude_none=True),
        )
        for config, lock, found in zip(
            plan.trial_configs, plan.trial_locks, diff.trials, strict=True
        )
        if found.source and found.action == DiffAction.REUSE
    ]
    # A job that began without the plugin has a lock already.
    began = lenient.instant(read_optional(job.job_dir / "lock.json").get("created_at"))
    return DiffNotes(started=(began or datetime.now(UTC)).isoformat(), reused=reused)
