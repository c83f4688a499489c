"""A job's folder and its schedule, kept in step while Harbor runs the trials."""

import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from phoenix_harbor.analysis.gate import attempt_of
from phoenix_harbor.analysis.load.from_folders import outcome_of
from phoenix_harbor.analysis.pooling import renamed
from phoenix_harbor.analysis.results import COST, JobResults
from phoenix_harbor.analysis.sequential.attempts import Attempt
from phoenix_harbor.analysis.sequential.schedule import Schedule
from phoenix_harbor.errors import BadInput
from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import Trial
from phoenix_harbor.secrets.masker import Masker
from phoenix_harbor.source.folder.folder_tasks import FolderTasks, TaskKey
from phoenix_harbor.source.gate_file import GateFile, read_gate_file, write_gate_file
from phoenix_harbor.source.json_files import read_optional
from phoenix_harbor.source.running.steering_messages import Offer
from phoenix_harbor.source.trial_result import read_trial
from phoenix_harbor.trajectories.logs import read_logs
from phoenix_harbor.workflows.gate.task_names import names_of
from phoenix_harbor.workflows.harbor_command import SteeredHarbor

_INTERRUPTED = "CancelledError"


class SteeredJob:
    """A Harbor job, new or begun, whose trials a schedule chooses."""

    def __init__(self, folder: Path, known: JobResults, metric: str, masker: Masker) -> None:
        """Its tasks go by the names that they have in `known`."""
        self.folder, self._known, self._metric, self._masker = folder, known, metric, masker
        self.saved = read_gate_file(folder)
        self._kept: list[Trial] = []
        self._interrupted: list[Path] = []
        for result in sorted(folder.glob("*/result.json")):
            # Harbor runs a trial again if it cannot read the result.
            with suppress(BadInput):
                trial = read_trial(result.parent)
                if trial.failure and trial.failure.type == _INTERRUPTED:
                    self._interrupted.append(trial.folder)
                else:
                    self._kept.append(trial)
        self._started = Counter(self.saved.started if self.saved else {})
        locked = lenient.mappings(read_optional(folder / "lock.json").get("trials"))
        keys = {*FolderTasks("", {}, locked).by_key, *map(_key_of, self._kept)}
        self._names = names_of(keys, known)

    @property
    def has_begun(self) -> bool:
        return (self.folder / "result.json").exists()

    def discard_interrupted_trials(self) -> None:
        """As `harbor job resume` does. `harbor run` would keep them as failures."""
        for folder in self._interrupted:
            shutil.rmtree(folder)

    def accept(self, offer: Offer) -> Counter[str]:
        """Returns the job's attempts at each task."""
        self._names |= names_of(set(offer.trials), self._known)
        return Counter(self._names[key] for key in offer.trials)

    def with_known_names(self, results: JobResults) -> JobResults:
        """Read by itself, the job cannot tell a task from a namesake that has not run."""
        names = {trial.id: self._task_of(trial) for trial in self._kept}
        return renamed(results, {one.task: names.get(one.id, one.task) for one in results.trials})

    def catch_up(self, schedule: Schedule) -> None:
        """Tells the schedule what earlier runs of the job did."""
        done = Counter(map(self._task_of, self._kept))
        for trial in self._kept:
            schedule.recall(self._task_of(trial), self._attempt(trial))
        # Slow trials are the likeliest to be interrupted, so dropping them would bias the rest.
        schedule.start_first((self._started - done).elements())
        self._started = done

    def run(
        self,
        harbor: SteeredHarbor,
        schedule: Schedule,
        *,
        harness: str | None = None,
        on_ended: Callable[[str, Attempt], None],
    ) -> None:
        """The offer must have been accepted."""
        keys = {self._names[key]: key for key in harbor.offer.trials}
        saved = self.saved or GateFile(harness=harness)
        # The plugin that records the job looks for this file as it starts.
        write_gate_file(self.folder, saved, self._masker)
        harbor.begin()
        while True:
            chosen = []
            while schedule.running < harbor.offer.slots and (task := schedule.start_next()):
                chosen.append(task)
            if chosen:
                self._started.update(chosen)
                started = dict(self._started | Counter(saved.started))
                write_gate_file(self.folder, replace(saved, started=started), self._masker)
            for task in chosen:
                harbor.start(keys[task])
            if not schedule.running:
                return
            trial = read_trial(self.folder / harbor.next_ended())
            self._kept.append(trial)
            schedule.finish(self._task_of(trial), attempt := self._attempt(trial))
            on_ended(self._task_of(trial), attempt)

    def seconds_on_the_clock(self) -> float:
        """While any trial ran, so that the pause before a resume does not count."""
        total = reached = 0.0
        for time in sorted((trial.time for trial in self._kept), key=lambda time: time.start):
            total += max(0, time.end.timestamp() - max(time.start.timestamp(), reached))
            reached = max(reached, time.end.timestamp())
        return total

    def _task_of(self, trial: Trial) -> str:
        return self._names.get(_key_of(trial), trial.task_id)

    def _attempt(self, trial: Trial) -> Attempt:
        # Only a trial that was cut off has a cost that is in its trajectory alone.
        logs = None if COST in trial.usage else read_logs(trial)
        return attempt_of(outcome_of(trial, trial.task_id, logs), self._metric)


def _key_of(trial: Trial) -> TaskKey:
    return lenient.text(lenient.mapping(trial.config.get("task")).get("source")), trial.task_id
