"""The tasks of a diff's config, as its datasets list them today."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from fnmatch import fnmatch
from pathlib import Path

from harbor.models.job.config import DatasetConfig, JobConfig
from harbor.models.trial.config import TaskConfig

from phoenix_harbor.errors import BadInput
from phoenix_harbor.source.tasks.saved_tasks import base_folders


class ListedTasks:
    """Harbor saves no list of a diff's tasks. Its lock has only those with a trial to run."""

    def __init__(self, config: JobConfig, job_folder: Path, started: datetime) -> None:
        self._job_folder, self._started = job_folder.resolve(), started
        self._datasets = [self._located(one) for one in config.datasets]
        self.tasks: list[TaskConfig] = list(config.tasks)
        for dataset in self._datasets:
            self.tasks += self._list(dataset, config.verifier.disable)

    def may_have_had(self, task_id: str) -> bool:
        """Whether a task that is not listed today could have been when the job started."""
        return any(_admits(one, task_id) and self._may_have_changed(one) for one in self._datasets)

    def _located(self, dataset: DatasetConfig) -> DatasetConfig:
        key = "path" if dataset.is_local() else "registry_path"
        if dataset.is_repo() or (path := getattr(dataset, key)) is None:
            return dataset.model_copy()
        places = (base / path.expanduser() for base in base_folders(self._job_folder))
        return dataset.model_copy(update={key: next(filter(Path.exists, places), path)})

    def _list(self, dataset: DatasetConfig, disable_verification: bool) -> list[TaskConfig]:
        try:
            # The caller may be inside an event loop already.
            with ThreadPoolExecutor(1) as thread:
                listing = dataset.get_task_configs(disable_verification)
                return thread.submit(asyncio.run, listing).result()
        except Exception as error:  # each of Harbor's registries has errors of its own
            raise BadInput(
                f"{self._job_folder.name} is a diff that ran without the plugin, so only its "
                f"dataset says which tasks it reused. {dataset.name or dataset.path} could not be "
                f"listed: {error}. Try again where Harbor can read that dataset."
            ) from None

    def _may_have_changed(self, dataset: DatasetConfig) -> bool:
        if dataset.is_local():
            return Path(str(dataset.path)).stat().st_mtime > self._started.timestamp()
        return not (dataset.version or dataset.ref)


def is_untouched_since(folder: Path, time: datetime) -> bool:
    paths = (Path(parent, name) for parent, _, files in os.walk(folder) for name in (".", *files))
    return all(path.lstat().st_mtime <= time.timestamp() for path in paths)


def _admits(dataset: DatasetConfig, task_id: str) -> bool:
    is_named = any(fnmatch(task_id, pattern) for pattern in dataset.task_names or ["*"])
    return is_named and not any(fnmatch(task_id, one) for one in dataset.exclude_task_names or ())
