"""A job's folder as plans, one for each dataset. What the folder does not hold stays unknown."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from phoenix_harbor.config.settings import Settings
from phoenix_harbor.errors import BadInput
from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import (
    DiffNotes,
    HarnessSetup,
    JobFile,
    Json,
    Plan,
    PlannedTrial,
    TaskCollection,
    Trial,
    most_attempts,
)
from phoenix_harbor.model.shards import Shard, shard_of
from phoenix_harbor.secrets.env_files import EnvFiles
from phoenix_harbor.secrets.known_values import secrets_in
from phoenix_harbor.source.folder.discovery import FoundJob
from phoenix_harbor.source.folder.folder_agents import AgentSeen, FolderAgents
from phoenix_harbor.source.folder.folder_tasks import FolderTasks, TaskKey
from phoenix_harbor.source.gate_file import is_gated
from phoenix_harbor.source.harness.instructions import InstructionFinder
from phoenix_harbor.source.harness.setups import UsualSettings, past_setups
from phoenix_harbor.source.job_file import read_job_file
from phoenix_harbor.source.json_files import read_object, read_optional, trial_lock
from phoenix_harbor.source.tasks import grouping, saved_tasks
from phoenix_harbor.source.trial_result import read_trial, trial_of

if TYPE_CHECKING:
    from phoenix_harbor.source.derived.source_jobs import SourceJobs


@dataclass(slots=True)
class JobFolder:
    """One job on disk. It reads the job's own files at once, and the trials in `plans`."""

    found: FoundJob
    warnings: list[str] = field(default_factory=list)
    unfinished: list[Path] = field(default_factory=list)
    broken: list[tuple[Path, str]] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)  # those warnings that bear on an analysis
    source_of: tuple[Path, ...] = ()  # the jobs for which it was opened as a source
    result_count: int = 0  # a diff's reused trials aside, as in Harbor's total
    reused_tasks: dict[str, Json] = field(default_factory=dict)  # where they are, by trial id
    config: Json = field(init=False)
    result: Json = field(init=False)
    lock: Json = field(init=False)
    id: str = field(init=False)
    name: str = field(init=False)
    job_file: JobFile = field(init=False)
    shard: Shard | None = field(init=False)
    sources: SourceJobs | None = None  # of a regrade or a diff

    def __post_init__(self) -> None:
        self.config, self.result, self.lock = map(self._own_file, ("config", "result", "lock"))
        self.id = lenient.text(self.result.get("id")) or ""
        self.name = lenient.text(self.config.get("job_name")) or self.found.folder.resolve().name
        self.shard = shard_of(self.config or self._a_trials_config())
        if not self.id:
            self._identify_by_trials()
        self.job_file = read_job_file(self.found.folder, self.id)
        if self.config.get("source_jobs"):
            self.sources = open_sources(self.config, self.found.folder, self.source_of)
            self.job_file = self.sources.inherited_by(self.job_file)
        elif self.job_file.diff:
            raise BadInput(
                f"{self.found.folder} is a diff, and its config.json no longer names the jobs "
                "whose trials it reuses."
            )

    @property
    def has_ended(self) -> bool:
        """Whether Harbor saved an end time. It may have ended with trials left to run."""
        return bool(self.result.get("finished_at"))

    @property
    def planned_trials(self) -> int | None:
        count = lenient.amount(self.result.get("n_total_trials"))
        return None if count is None else int(count)

    @property
    def absent_trials(self) -> int:
        """How many planned trials have no folder. Known once `plans` has read the trials."""
        with_a_folder = self.result_count + len(self.unfinished) + len(self.broken)
        return max(0, (self.planned_trials or 0) - with_a_folder)

    @property
    def finished(self) -> bool:
        """A job with all its trials is finished, end time or not. Known after `plans` too."""
        return self.has_ended or 0 < (self.planned_trials or 0) <= self.result_count

    def plans(
        self,
        settings: Settings,
        settled: Callable[[Trial], bool] = lambda _: True,
        *,
        read_tasks: bool = True,
        recorded_as: Sequence[str] = (),
    ) -> list[Plan]:
        """`read_tasks=False` spares the hashing of every task's folder.

        `recorded_as` has the names of the datasets in which Phoenix has this job already.
        """
        self.caveats = []
        contents = _Contents(self, read_tasks)
        if sources := self.sources:
            sources.read_trials(settings)
            # Harbor takes from a source only the trials that have a folder in it.
            if sources.is_diff and not self.source_of:
                contents.add_reused(sources, self.job_file.diff or self._inferred_reuse(sources))
        for folder in self.found.trial_folders():
            try:
                result = f"{folder}/result.json"
                # pathlib is slow, but unlike `access` it raises for a folder that is not ours.
                is_there = os.access(result, os.F_OK) or Path(result).exists()
                if is_there and settled(trial := trial_of(read_object(result), folder)):
                    contents.add(trial)
                    self.result_count += 1
                    continue
                self.unfinished.append(folder)
            except (BadInput, OSError) as error:
                self.broken.append((folder, str(error)))
            contents.tasks.expect_that_of(folder)
        plans = contents.plans(settings, recorded_as)
        self.warnings += self.caveats
        return plans

    def _inferred_reuse(self, sources: SourceJobs) -> DiffNotes:
        try:
            from phoenix_harbor.source.derived.inferred_reuse import inferred_reuse
        except ImportError:
            raise BadInput(
                f"{self.found.folder} is a diff that ran without the plugin. It takes a Harbor "
                "from 0.24 to 0.26 to tell which trials it reused."
            ) from None
        folder = self.found.folder
        return inferred_reuse(self.config, self.lock, folder, sources, self.caveats.append)

    def _own_file(self, name: str) -> Json:
        if self.found.orphan_trials:
            return {}
        try:
            return read_optional(self.found.folder / f"{name}.json")
        except BadInput as error:
            self.warnings.append(f"{error} The trials' own files are used instead.")
            return {}

    def _a_trials_config(self) -> Json:
        for folder in self.found.trial_folders():
            with suppress(BadInput):
                return read_trial(folder).config
        return {}

    def _identify_by_trials(self) -> None:
        claims: Counter[tuple[str, str]] = Counter()
        for folder in self.found.trial_folders():
            try:
                trial = read_trial(folder)
            except BadInput:
                continue
            job_name = PurePosixPath(str(trial.config.get("trials_dir") or self.name)).name
            claims[trial.job_id or "", job_name] += 1
            self.id = self.id or trial.id
        if claims:
            (job_id, job_name), _ = claims.most_common(1)[0]
            self.id = job_id or self.id
            self.name = lenient.text(self.config.get("job_name")) or job_name


def open_sources(config: Json, folder: Path, source_of: tuple[Path, ...] = ()) -> SourceJobs:
    from phoenix_harbor.source.derived.source_jobs import SourceJobs

    chain = (*source_of, folder.resolve())
    if chain[-1] in source_of:
        raise BadInput(f"{folder} is named as a source of its own source job.")
    return SourceJobs(
        config, folder, lambda source: JobFolder(FoundJob(source, started=""), source_of=chain)
    )


class _Contents:
    """A job's trials, each as a small record so that a large job takes little memory."""

    def __init__(self, job: JobFolder, read_tasks: bool) -> None:
        self._job = job
        self._read_tasks = read_tasks
        self._locked = lenient.mappings(job.lock.get("trials"))
        self.tasks = FolderTasks(job.id, job.config, self._locked)
        # A regrade runs no agent, so the agents and attempts in its config mean nothing.
        self._agents_config = {} if job.sources and not job.sources.is_diff else job.config
        self._agents = FolderAgents(self._agents_config, job.job_file)
        self._diff_started: str | None = None
        self._planned: dict[str, tuple[TaskKey, PlannedTrial]] = {}
        self._secrets = set(secrets_in(job.config))
        self._strangers = 0
        self._agent_of: dict[str, AgentSeen] = {}  # by trial id
        self._usual = UsualSettings()
        self._first_steps: dict[TaskKey, str | None] = {}

    def add(self, trial: Trial) -> None:
        job, origin = self._job, None
        if trial.config.get("source_trial"):
            if not job.sources:
                raise BadInput(f"{trial.folder} regrades a trial, but its job names no source.")
            origin = job.sources.origin(trial.name, trial.source_trial_id, job.job_file)
        if trial.id in self._planned:
            twin = self._planned[trial.id][1].folder.name
            self._job.warnings.append(f"{trial.folder.name} is a copy of {twin} and counts once.")
            return
        key = self.tasks.add(trial)
        self._strangers += trial.job_id not in (None, self._job.id)
        self._agent_of[trial.id] = agent = self._agents.add(
            trial, origin.agent_digest if origin else None
        )
        self._usual.add(agent, trial.config)
        self._first_steps[key] = trial.stages[0].step
        self._planned[trial.id] = (
            key,
            PlannedTrial(
                name=trial.name,
                folder=trial.folder,
                task_id=key[1],
                agent_digest="",  # known once every trial has been read
                trial_id=trial.id,
                started_at=trial.time.start,
                repetition=origin.repetition if origin else None,
                source_trial_id=origin.trial_id if origin else None,
            ),
        )

    def add_reused(self, sources: SourceJobs, notes: DiffNotes) -> None:
        self._diff_started = notes.started
        configured = lenient.mappings(self._job.config.get("agents"))
        for reuse, trial in sources.read_reused(notes.reused):
            key = self.tasks.add_reused(trial, reuse.task)
            # The source's config may have other paths for the same agent.
            config = trial.config | {"agent": configured[reuse.agent]}
            self._agent_of[trial.id] = self._agents.add(replace(trial, config=config))
            self._job.reused_tasks[trial.id] = self.tasks.by_key[key].location
            self._first_steps[key] = trial.stages[0].step
            self._planned[trial.id] = key, sources.plan_reused(trial, key[1], agent_digest="")

    def plans(self, settings: Settings, recorded_as: Sequence[str]) -> list[Plan]:
        job = self._job
        if self._strangers:
            job.warnings.append(
                f"{self._strangers} trial(s) name another job. They are recorded with this one, "
                "and their metadata keeps their own job id."
            )
        job.warnings += self._agents.settle(job_has_ended=job.has_ended)
        if job.sources:
            # Also those of a regrade's agents that have no trial yet.
            self._agents.by_digest = job.sources.agents | self._agents.by_digest
            self._secrets |= job.sources.secrets
        self._secrets |= self._agents.secrets
        users, agents = settings.users_rules, self._agents.by_digest.values()
        self._secrets.update(users.secrets_in([job.config, *(agent.config for agent in agents)]))
        self._secrets.update(EnvFiles(job.job_file.env_files).secrets(users, job.caveats.append))
        if not self._planned:
            return []
        known = self._setups(settings)
        by_source: dict[str | None, list[TaskKey]] = defaultdict(list)
        for key in self.tasks.by_key:
            by_source[key[0]].append(key)
        plans = [self._plan(keys, known) for keys in by_source.values()]
        if job.sources:
            job.caveats += job.sources.caveats([t for plan in plans for t in plan.trials], known)
        return grouping.arranged(plans, settings.dataset, recorded_as)

    def _setups(self, settings: Settings) -> dict[str, HarnessSetup]:
        job, agents = self._job, self._agents.by_digest
        known = (job.sources.setups if job.sources else {}) | job.job_file.setups
        if agents.keys() <= known.keys():
            return known
        trials = list(self._agents.first_trials.values())
        found = past_setups(
            job.config or trials[0].config,
            {digest: agent.config for digest, agent in agents.items()},
            settings,
            folder=job.found.folder,
            # An agent of a diff may have only reused trials, which the job's lock lacks.
            trial_locks=self._locked
            + [trial_lock(t.folder) for t in trials if self._diff_started or not self._locked],
            usual={seen.agent.digest: self._usual.of(seen) for seen in {*self._agent_of.values()}},
            started=lenient.instant(self._diff_started)
            or min(one.started_at for _, one in self._planned.values() if one.started_at),
        )
        return found | known

    def _plan(self, keys: list[TaskKey], setups: dict[str, HarnessSetup]) -> Plan:
        job, wanted = self._job, set(keys)
        trials = [
            replace(planned, agent_digest=self._agent_of[trial_id].agent.digest)
            for trial_id, (key, planned) in self._planned.items()
            if key in wanted
        ]
        tasks, instructions = [], InstructionFinder(job.found.folder)
        for key in keys:
            task = self.tasks.by_key[key].known
            if self._read_tasks:
                task, secrets = saved_tasks.with_content(self.tasks.by_key[key], job.found.folder)
                self._secrets |= secrets
            grader = job.job_file.graders.get(task.digest or "")
            mark = job.job_file.instruction_marks.get(task.digest or "") or instructions.mark(
                self.tasks.by_key[key], self._first_steps.get(key)
            )
            tasks.append(replace(task, grader=grader or task.grader, instruction_mark=mark))
        return Plan(
            job_id=job.id,
            job_name=job.name,
            folder=job.found.folder,
            harbor_version=lenient.text(lenient.mapping(job.lock.get("harbor")).get("version")),
            config=job.config,
            collection=TaskCollection(
                name=grouping.inferred_name(tasks),
                kind=grouping.kind_of(tasks[0].source, job.config),
                tasks=tuple(tasks),
                complete=False,
            ),
            agents=tuple(self._agents.by_digest.values()),
            setups=setups,
            # Harbor starts trials in the order of its plan.
            trials=tuple(sorted(trials, key=lambda planned: (planned.started_at, planned.name))),
            repetitions=max(
                int(lenient.amount(self._agents_config.get("n_attempts")) or 1),
                most_attempts(trials),
                job.sources.repetitions if job.sources else 1,
            ),
            secrets=frozenset(self._secrets),
            has_every_trial=not job.found.orphan_trials,
            gated=is_gated(job.found.folder, trials=job.result_count, planned=job.planned_trials),
            source_jobs=job.sources.jobs if job.sources else (),
            diff_started=self._diff_started,
        )
