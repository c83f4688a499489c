"""A job that Harbor has resolved and will not run, as the plans that the plugin would make."""

import logging
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from harbor.job import Job
from harbor.models.job.config import JobConfig
from harbor.models.trial.config import AgentConfig, TaskConfig

from phoenix_harbor.config.settings import Settings
from phoenix_harbor.errors import BadInput
from phoenix_harbor.model.records import JobFile, Json, Plan
from phoenix_harbor.source.running import internals
from phoenix_harbor.source.running.job_plan import plans_of, saved_config

type TaskKey = tuple[str | None, str]  # source, id


class _JobThatNeverRuns(Job):
    """A job without the steps that only a run needs."""

    @staticmethod
    def _preflight_agents(config: JobConfig, agents: list[AgentConfig]) -> None:
        """It would ask for the model's key, which only the shards' machines need to have."""

    def _init_logger(self) -> None:
        """It would leave handlers on Harbor's logger."""
        self._logger = logging.getLogger(Job.__module__)


@dataclass(frozen=True, slots=True, kw_only=True)
class WholeJob:
    """A job's config file, with the tasks that each of its entries stands for."""

    document: Json  # as the user wrote it
    plans: list[Plan]  # one for each source of tasks
    direct_tasks: list[TaskKey]  # one for each entry of `tasks`
    dataset_tasks: list[list[TaskKey]]  # one for each entry of `datasets`
    pinned_refs: list[str | None]  # likewise: the version that a published dataset resolved to


async def resolve_job(document: Json, settings: Settings, warn: Callable[[str], None]) -> WholeJob:
    """Downloads the tasks as a run would. It needs no credentials and no sandbox."""
    with (
        TemporaryDirectory() as scratch,
        redirect_stdout(sys.stderr),  # Harbor shows its downloads
        warnings.catch_warnings(action="ignore"),
    ):
        config = JobConfig.model_validate(deepcopy(document))
        # Harbor makes the job's folder at once, and would resume one that exists.
        config.jobs_dir, config.job_name = Path(scratch), PurePath(config.job_name).name
        try:
            job = await _JobThatNeverRuns.create(config)
            by_dataset = await _tasks_by_dataset(job)
        except Exception as error:
            raise BadInput(
                f"Harbor cannot plan this job. {type(error).__name__}: {error}"
            ) from None
    internals.require_internals(job, *internals.OF_EVERY_JOB)
    return WholeJob(
        document=document,
        plans=plans_of(job, saved_config(job), settings, JobFile(job_id=str(job.id)), warn),
        direct_tasks=[*map(_key, config.tasks)],
        dataset_tasks=[[*map(_key, tasks)] for tasks in by_dataset],
        pinned_refs=[one.ref if one.is_package() else None for one in config.datasets],
    )


async def _tasks_by_dataset(job: Job) -> list[list[TaskConfig]]:
    config = job.config
    if len(config.datasets) == 1:
        return [job._task_configs[len(config.tasks) :]]
    return [await one.get_task_configs(config.verifier.disable) for one in config.datasets]


def _key(task: TaskConfig) -> TaskKey:
    return task.source, task.get_task_id().get_name()
