"""The Harbor jobs that `bisect` runs: BAD's config, with some of the changes reverted."""

import glob
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from phoenix_harbor.analysis.answers.bisect import ProbeOutcome, ProbeResult
from phoenix_harbor.analysis.results import JobResults, listed
from phoenix_harbor.analysis.sequential.attempts import Attempts, samples
from phoenix_harbor.analysis.sequential.prober import Probe
from phoenix_harbor.analysis.sequential.questions import Verdict
from phoenix_harbor.analysis.statistics.difference import mean_of_tasks
from phoenix_harbor.errors import BadInput, BadOption
from phoenix_harbor.model import lenient
from phoenix_harbor.model.digests import digest
from phoenix_harbor.model.records import Json
from phoenix_harbor.output.files import write_file
from phoenix_harbor.output.terminal import Terminal, as_json
from phoenix_harbor.secrets.masker import Masker
from phoenix_harbor.source.folder.folder_tasks import TaskKey
from phoenix_harbor.source.tasks.grouping import configured_source, configured_sources
from phoenix_harbor.source.trial_result import task_id_of
from phoenix_harbor.workflows.bisect.suspects import Suspect, for_harbor, reverted
from phoenix_harbor.workflows.gate.progress import progress_of
from phoenix_harbor.workflows.gate.steered_job import SteeredJob
from phoenix_harbor.workflows.gate.task_names import keys_of
from phoenix_harbor.workflows.harbor_command import Launch, steered_harbor
from phoenix_harbor.workflows.old_files import OldFiles
from phoenix_harbor.workflows.rerun import (
    blanks,
    fill_blanks,
    missing_task_folders,
    needed_variables,
    shell_command,
)

_OUTCOMES: dict[Verdict, ProbeOutcome] = {
    Verdict.REGRESSION: "bad",
    Verdict.PASS: "good",
    Verdict.INCONCLUSIVE: "unclear",
}


class NotRunYet(Exception):
    """The next job is for the user to run."""

    def __init__(self, command: str, trials: int) -> None:
        self.command, self.trials = command, trials


@dataclass(slots=True, kw_only=True)
class Probes:
    """Runs each job of one search, or finds it on disk."""

    good: JobResults
    bad: JobResults
    good_config: Json
    bad_config: Json
    old_files: OldFiles
    suspects: list[Suspect]
    metric: str
    folder: Path
    consent: Callable[[], None] | None  # raises to refuse. None: run nothing
    recording: Mapping[str, Any] | None  # the plugin's options. None: record nothing
    terminal: Terminal
    masker: Masker
    log: list[ProbeResult] = field(default_factory=list)
    attempts: list[Attempts] = field(default_factory=list)  # of each job in the log
    seconds: float = 0
    last: Probe[Suspect] = field(init=False)
    _uses: Counter[str] = field(default_factory=Counter)
    _agreed: bool = False

    def run(self, probe: Probe[Suspect]) -> None:
        undone = [suspect for suspect in self.suspects if suspect not in probe.kept]
        paths = [change.path for suspect in undone for change in suspect.changes]
        config = reverted(self.bad_config, self.good_config, undone)
        schedule, tasks = probe.schedule, list(probe.question.costs)
        # Named after what it runs, so that a later call finds it again.
        key = digest([config, tasks, probe.attempts])[:8]
        self._uses[key] += 1
        folder = self.folder / f"probe-{key}-{self._uses[key]}"
        job = SteeredJob(folder, self.bad, self.metric, self.masker)
        job.catch_up(schedule)
        # Of a job that the user ran and stopped, the quick trials alone are no fair sample.
        if not (schedule.job_is_whole or (job.saved and schedule.is_settled)):
            if self.consent is None:
                raise self._left_to_the_user(config, job.folder, probe)
            if schedule.limits.trials is None or schedule.trials < schedule.limits.trials:
                self._agree(self.consent)
                self.terminal.note(
                    f"Job {len(self.log) + 1}: BAD with {', '.join(paths) or 'nothing'} reverted"
                )
                self._steer(self._with_secrets(undone), job, probe)
        self.last = probe
        if schedule.trials:
            self.attempts.append(schedule.finished)
            self.seconds += job.seconds_on_the_clock()
            self.log.append(
                ProbeResult(
                    job=str(job.folder),
                    trials=schedule.trials,
                    reverted=paths,
                    score=mean_of_tasks(samples(schedule.finished, probe.question.read)),
                    outcome="crashed" if probe.question.crashed else _OUTCOMES[schedule.verdict],
                )
            )

    def _agree(self, consent: Callable[[], None]) -> None:
        if self._agreed:
            return
        if gone := missing_task_folders(self.bad_config):
            raise BadInput(
                f"The tasks are no longer in {gone[0]}. Run this where the job ran, or give "
                "their folder with --tasks."
            )
        for config in map(self._with_secrets, ([], self.suspects)):
            if names := needed_variables(config) + [keys[-1].upper() for keys in blanks(config)]:
                raise BadInput(
                    f"The jobs need secrets, which are never stored. Set {', '.join(names)} in "
                    "the environment."
                )
        consent()
        self._agreed = True

    def _left_to_the_user(self, config: Json, folder: Path, probe: Probe[Suspect]) -> NotRunYet:
        """Nothing will choose its trials, so it is narrowed to the tasks that tell."""
        tasks = probe.question.costs
        keys = keys_of(self.bad)
        narrowed = _only(config, [keys[task] for task in tasks])
        settings, code = for_harbor(narrowed or config, self.old_files)
        file = folder.with_suffix(".json")
        write_file(file, settings | _place(folder, probe), as_json, self.masker)
        trials = len(tasks if narrowed else self.bad.tasks) * probe.attempts
        return NotRunYet(shell_command(["harbor", "run", "-c", str(file)], code), trials)

    def _steer(self, config: Json, job: SteeredJob, probe: Probe[Suspect]) -> None:
        settings, code = for_harbor(config, self.old_files)
        self.folder.mkdir(parents=True, exist_ok=True)
        # Only its owner can read a temporary file, and the config may hold a secret kwarg.
        with NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(settings | _place(job.folder, probe), file)
            file.flush()
            resume = ["job", "resume", "-p", str(job.folder)]
            launch = Launch(
                words=resume if job.has_begun else ["run", "-c", file.name, "--yes"],
                log=job.folder.with_suffix(".log"),
                recording=self.recording,
                code=code,
            )
            with steered_harbor(launch, self.terminal) as harbor:
                if absent := probe.question.costs.keys() - job.accept(harbor.offer).keys():
                    raise BadInput(
                        f"BAD's config no longer has the tasks {listed(absent)}. Give their "
                        "folder with --tasks."
                    )
                job.run(harbor, probe.schedule, on_ended=progress_of(probe.schedule, self.terminal))

    def _with_secrets(self, undone: list[Suspect]) -> Json:
        config = reverted(self.bad_config, self.good_config, undone)
        good, bad = self.good.plain_config, self.bad.plain_config
        fill_blanks(config, [reverted(bad, good, undone) if good and bad else bad, good])
        return config


def on_tasks_in(config: Json, folder: Path, bad: JobResults) -> Json:
    task_ids = [task for _, task in keys_of(bad).values()]
    if len(set(task_ids)) < len(task_ids):
        raise BadOption(
            "--tasks names one folder, but BAD's datasets have tasks of the same name. Choose one "
            "of them with --dataset."
        )
    rest = {key: value for key, value in config.items() if key not in ("tasks", "datasets")}
    if (folder / "task.toml").is_file():
        return rest | {"tasks": [{"path": str(folder)}]}
    return rest | {"datasets": [{"path": str(folder), "task_names": _as_globs(task_ids)}]}


def _only(config: Json, tasks: Collection[TaskKey]) -> Json | None:
    """None if it cannot be told which of the config's sources has each task."""
    sources = configured_sources(config)
    ids: dict[str | None, list[str]] = defaultdict(list)
    for source, task in tasks:
        ids[sources[0] if len(sources) == 1 else source].append(task)
    direct = [one for one in lenient.mappings(config.get("tasks")) if task_id_of(one) in ids[None]]
    if len(direct) != len(ids.pop(None, [])) or any(sources.count(one) != 1 for one in ids):
        return None
    # Harbor refuses a filter that empties a dataset, so such a dataset is left out.
    datasets = [
        dict(one) | {"task_names": _as_globs(ids[source])}
        for one in lenient.mappings(config.get("datasets"))
        if (source := configured_source(one)) in ids
    ]
    return config | {"datasets": datasets, "tasks": direct}


def _as_globs(task_ids: Collection[str]) -> list[str]:
    return sorted(map(glob.escape, task_ids))


def _place(folder: Path, probe: Probe[Suspect]) -> Json:
    return {"job_name": folder.name, "jobs_dir": str(folder.parent), "n_attempts": probe.attempts}
