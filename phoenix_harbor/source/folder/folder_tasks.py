"""Which tasks a job's folder tells of, and which one each trial ran."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from phoenix_harbor.errors import BadInput
from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import Json, Task, Trial
from phoenix_harbor.source.json_files import read_optional, trial_lock
from phoenix_harbor.source.tasks.saved_tasks import SavedTask, from_lock
from phoenix_harbor.source.trial_result import task_id_of

type TaskKey = tuple[str | None, str]  # source, id


class FolderTasks:
    """The tasks of one job, gathered from its lock, its config and its trials."""

    def __init__(self, job_id: str, config: Json, locked_trials: list[Json]) -> None:
        self.by_key: dict[TaskKey, SavedTask] = {}
        self._job_id = job_id
        self._has_lock = bool(locked_trials)
        revisions = set()
        for locked in locked_trials:
            task = from_lock(lenient.mapping(locked.get("task")))
            self.by_key[task.known.source, task.known.id] = task
            revisions.add((task.known.source, task.known.id, task.known.digest))
        self._locks_of = Counter((source, task_id) for source, task_id, _ in revisions)
        for direct in lenient.mappings(config.get("tasks")):
            self._expect(direct)

    def add(self, trial: Trial) -> TaskKey:
        location = lenient.mapping(trial.config.get("task"))
        source = lenient.text(location.get("source"))
        # The job's lock says the same as its own trials' locks do.
        told = trial.job_id == self._job_id and self._locks_of[source, trial.task_id] == 1
        locked = {} if told else lenient.mapping(trial_lock(trial.folder).get("task"))
        key = (source, lenient.text(locked.get("name")) or trial.task_id)
        earlier = self.by_key.get(key)
        if earlier and _is_a_namesake(earlier, trial, location):
            key, earlier = (key[0], f"{key[1]}@{(trial.task_checksum or '')[:8]}"), None
        known = earlier.known if earlier else Task(id=key[1], name=key[1], source=key[0])
        digest = lenient.text(locked.get("digest")) or known.digest
        if (known.name, known.checksum, known.digest) != (
            trial.task_name,
            trial.task_checksum,
            digest,
        ):
            known = replace(
                known, name=trial.task_name, checksum=trial.task_checksum, digest=digest
            )
        self.by_key[key] = SavedTask(known, location)
        return key

    def add_reused(self, trial: Trial, locked: Json) -> TaskKey:
        """The trial may have run on an earlier patch of the task, so it tells only the name."""
        task = from_lock(locked)
        key = task.known.source, task.known.id
        task = self.by_key.get(key, task)
        self.by_key[key] = replace(task, known=replace(task.known, name=trial.task_name))
        return key

    def expect_that_of(self, trial_folder: Path) -> None:
        """An experiment's tasks are fixed at its creation, and this trial may be mended later."""
        with suppress(BadInput):
            self._expect(lenient.mapping(read_optional(trial_folder / "config.json").get("task")))

    def _expect(self, location: Json) -> None:
        if not self._has_lock and (task_id := task_id_of(location)):
            known = Task(id=task_id, name=task_id, source=lenient.text(location.get("source")))
            self.by_key.setdefault((known.source, task_id), SavedTask(known, location))


def _is_a_namesake(earlier: SavedTask, trial: Trial, location: Json) -> bool:
    """Two direct tasks can have the same folder name."""
    differs = earlier.known.checksum not in (None, trial.task_checksum)
    return differs and earlier.location.get("path") != location.get("path")
