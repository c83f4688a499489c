"""A running job's tasks, as one collection for each source."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from harbor.job import Job
from harbor.models.job.config import DatasetConfig
from harbor.models.trial.config import TaskConfig
from harbor.tasks.client import TaskDownloadResult

from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import Json, Task, TaskCollection, is_diff
from phoenix_harbor.source.json_files import read_optional
from phoenix_harbor.source.tasks import grouping, task_folder


class JobTasks:
    """The tasks of a running job, read from their folders."""

    def __init__(self, job: Job, config: Json, warn: Callable[[str], None]) -> None:
        self.secrets: set[str] = set()
        self._job = job
        self._is_regrade = bool(config.get("source_jobs")) and not is_diff(config)
        chosen = job._task_configs
        if self._is_regrade:
            # Its trials keep the dataset names of those that they regrade.
            tasks_of_trials = (trial.task for trial in job._trial_configs)
            chosen = [*{(one.source, one.get_task_id()): one for one in tasks_of_trials}.values()]
        self._ids = {id(task): task.get_task_id().get_name() for task in chosen}
        by_source: dict[str | None, list[TaskConfig]] = defaultdict(list)
        for task in chosen:
            by_source[task.source].append(task)
        for tasks in by_source.values():
            grouping.require_distinct(map(self.id_of, tasks))
        self._locked = self._locked_digests()
        self.collections: dict[str | None, TaskCollection] = {}  # by source
        for source, tasks in by_source.items():
            found = [self._read(task) for task in tasks]
            self.collections[source] = TaskCollection(
                name=grouping.inferred_name(found),
                kind=grouping.kind_of(source, config),
                tasks=tuple(found),
                complete=self._is_complete(source, found, warn),
            )

    def id_of(self, task: TaskConfig) -> str:
        return self._ids.get(id(task)) or task.get_task_id().get_name()

    def _read(self, task: TaskConfig) -> Task:
        task_id, download = self.id_of(task), self._job._task_download_results[task.get_task_id()]
        digest = self._locked.get((task.source, task_id)) or _digest(task, download)
        found, secrets = task_folder.read_task(download.path, task_id, task.source, digest)
        self.secrets |= secrets
        return found

    def _locked_digests(self) -> dict[tuple[object, object], str | None]:
        """A resume need not hash its tasks, because Harbor refuses to go on if one has changed."""
        lock = read_optional(self._job.job_dir / "lock.json") if self._job.is_resuming else {}
        tasks = (lenient.mapping(one.get("task")) for one in lenient.mappings(lock.get("trials")))
        return {(task.get("source"), task.get("name")): task.get("digest") for task in tasks}

    def _is_complete(
        self, source: str | None, found: list[Task], warn: Callable[[str], None]
    ) -> bool:
        """Whether the job has every task of the source, so that an absent one is really gone."""
        if self._is_regrade:
            return False
        if source is None:
            return len(found) > 1
        datasets = self._job.config.datasets
        named = [one for one in datasets if len(datasets) == 1 or _name_of(one) == source]
        if len(named) != 1:
            return False
        [dataset] = named
        if dataset.task_names or dataset.exclude_task_names or dataset.n_tasks is not None:
            return False
        if not dataset.is_local():
            return True
        chosen = {task.id for task in found}
        skipped = list(task_folder.skipped_tasks(Path(str(dataset.path)), chosen))
        for message in skipped:
            warn(message)
        return not skipped


def _name_of(dataset: DatasetConfig) -> str | None:
    return grouping.configured_source({"name": dataset.name, "path": dataset.path})


def _digest(task: TaskConfig, download: TaskDownloadResult) -> str:
    """The one that Harbor will put in its lock. A published task brings its own."""
    pinned = task.ref if task.ref and task.ref.startswith("sha256:") else None
    if task.is_package_task() and (published := download.content_hash or pinned):
        return "sha256:" + published.removeprefix("sha256:")
    return task_folder.content_digest(download.path)
