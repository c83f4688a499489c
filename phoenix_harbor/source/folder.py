"""A job's folder as plans, one for each dataset. What the folder does not hold stays unknown."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from phoenix_harbor import loose
from phoenix_harbor.credentials import secrets_in
from phoenix_harbor.errors import BadInput
from phoenix_harbor.records import Agent, Collection, Json, Memo, Plan, Setup, Slot, Task, Trial
from phoenix_harbor.settings import Settings
from phoenix_harbor.source import collections, saved_tasks
from phoenix_harbor.source.agents import agent_of, import_path_of
from phoenix_harbor.source.discovery import FoundJob
from phoenix_harbor.source.files import read_optional
from phoenix_harbor.source.memo import read_memo
from phoenix_harbor.source.results import read_trial, task_id_of
from phoenix_harbor.source.saved_tasks import SavedTask
from phoenix_harbor.source.setups import past_setups

type TaskKey = tuple[str | None, str]  # source, id


@dataclass(slots=True)
class JobFolder:
    """Reads a job's own files at once, and its trials when `plans` is called."""

    found: FoundJob
    warnings: list[str] = field(default_factory=list)
    unfinished: list[Path] = field(default_factory=list)
    broken: list[tuple[Path, str]] = field(default_factory=list)
    config: Json = field(init=False)
    result: Json = field(init=False)
    lock: Json = field(init=False)
    id: str = field(init=False)
    name: str = field(init=False)
    memo: Memo = field(init=False)

    def __post_init__(self) -> None:
        self.config, self.result, self.lock = map(self._own_file, ("config", "result", "lock"))
        collections.require_original(self.config)
        self.id = loose.text(self.result.get("id")) or ""
        self.name = loose.text(self.config.get("job_name")) or self.found.folder.resolve().name
        if not self.id:
            self._identify_by_trials()
        self.memo = read_memo(self.found.folder, self.id)

    @property
    def finished(self) -> bool:
        return bool(self.result.get("finished_at"))

    def plans(
        self,
        settings: Settings,
        settled: Callable[[Trial], bool] = lambda _: True,
        *,
        read_tasks: bool = True,
    ) -> list[Plan]:
        """`read_tasks=False` spares the hashing of every task's folder."""
        contents = _Contents(self, read_tasks)
        for folder in self.found.trial_folders():
            try:
                if (folder / "result.json").exists() and settled(trial := read_trial(folder)):
                    contents.add(trial)
                    continue
                self.unfinished.append(folder)
            except (BadInput, OSError) as error:
                self.broken.append((folder, str(error)))
            contents.expect_task_of(folder)
        return contents.plans(settings)

    def _own_file(self, name: str) -> Json:
        if self.found.loose_trials:
            return {}
        try:
            return read_optional(self.found.folder / f"{name}.json")
        except BadInput as error:
            self.warnings.append(f"{error} The trials' own files are used instead.")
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
            self.name = loose.text(self.config.get("job_name")) or job_name


class _Contents:
    """Keeps a small record of each trial, so that a large job takes little memory."""

    def __init__(self, job: JobFolder, read_tasks: bool) -> None:
        self._job = job
        self._read_tasks = read_tasks
        self._trial_configs: dict[str, tuple[Json, Path]] = {}  # of one trial for each agent
        self._job_agents = loose.mappings(job.config.get("agents"))
        self._locked = loose.mappings(job.lock.get("trials"))
        self._tasks: dict[TaskKey, SavedTask] = {}
        self._agents: dict[str, Agent] = {}
        self._class_names: dict[str | None, str | None] = {}
        self._slots: dict[str, tuple[TaskKey, Slot]] = {}
        self._secrets = set(secrets_in(job.config))
        self._strangers = 0
        self._last_config: tuple[Json, str | None, Agent] | None = None
        revisions = set()
        for locked in self._locked:
            task = saved_tasks.from_lock(loose.mapping(locked.get("task")))
            self._tasks[task.known.source, task.known.id] = task
            revisions.add((task.known.source, task.known.id, task.known.digest))
        self._locks_of = Counter((source, task_id) for source, task_id, _ in revisions)
        for direct in loose.mappings(job.config.get("tasks")):
            self._expect(direct)

    def expect_task_of(self, trial_folder: Path) -> None:
        """An experiment's tasks are fixed at its creation, and this trial may be mended later."""
        with suppress(BadInput):
            self._expect(loose.mapping(read_optional(trial_folder / "config.json").get("task")))

    def _expect(self, location: Json) -> None:
        if not self._locked and (task_id := task_id_of(location)):
            known = Task(id=task_id, name=task_id, source=loose.text(location.get("source")))
            self._tasks.setdefault((known.source, task_id), SavedTask(known, location))

    def add(self, trial: Trial) -> None:
        if trial.config.get("source_trial"):
            raise BadInput(f"{trial.folder} regrades another trial, whose cost would count twice.")
        if trial.id in self._slots:
            twin = self._slots[trial.id][1].folder.name
            self._job.warnings.append(f"{trial.folder.name} is a copy of {twin} and counts once.")
            return
        key = self._add_task(trial)
        self._strangers += trial.job_id not in (None, self._job.id)
        self._slots[trial.id] = (
            key,
            Slot(
                name=trial.name,
                folder=trial.folder,
                task_id=key[1],
                agent_digest=self._add_agent(trial).digest,
                trial_id=trial.id,
                started_at=trial.time.start,
            ),
        )

    def plans(self, settings: Settings) -> list[Plan]:
        job = self._job
        if self._strangers:
            job.warnings.append(
                f"{self._strangers} trial(s) name another job. They are recorded with this one, "
                "and their metadata keeps their own job id."
            )
        self._add_planned_agents()
        known = self._setups(settings) if self._slots else {}
        groups: dict[str | None, list[TaskKey]] = defaultdict(list)
        for key in self._tasks:
            groups[settings.dataset or key[0]].append(key)
        plans = (self._plan(keys, settings, known) for keys in groups.values())
        return [plan for plan in plans if plan]

    def _setups(self, settings: Settings) -> dict[str, Setup]:
        job = self._job
        if self._agents.keys() <= job.memo.setups.keys():
            return job.memo.setups
        configs, folders = zip(*self._trial_configs.values(), strict=True)
        found = past_setups(
            job.config or configs[0],
            {digest: agent.config for digest, agent in self._agents.items()},
            self._locked or map(_trial_lock, folders),
            settings.harness_files,
            min(slot.started_at for _, slot in self._slots.values() if slot.started_at),
        )
        return found | job.memo.setups

    def _plan(
        self, keys: list[TaskKey], settings: Settings, setups: dict[str, Setup]
    ) -> Plan | None:
        job, wanted = self._job, set(keys)
        slots = [slot for key, slot in self._slots.values() if key in wanted]
        if not slots:
            return None
        collections.require_distinct(task_id for _, task_id in keys)
        tasks = []
        for key in keys:
            task = self._tasks[key].known
            if self._read_tasks:
                task, secrets = saved_tasks.with_content(self._tasks[key], job.found.folder)
                self._secrets |= secrets
            grader = job.memo.graders.get(task.digest or "")
            tasks.append(replace(task, grader=grader) if grader else task)
        attempts = Counter((slot.agent_digest, slot.task_id) for slot in slots)
        return Plan(
            job_id=job.id,
            job_name=job.name,
            folder=job.found.folder,
            harbor_version=loose.text(loose.mapping(job.lock.get("harbor")).get("version")),
            config=job.config,
            collection=Collection(
                name=settings.dataset or collections.inferred_name(tasks),
                kind=collections.kind_of(tasks[0].source, job.config),
                tasks=tuple(tasks),
                complete=False,
            ),
            agents=tuple(self._agents.values()),
            setups=setups,
            # Harbor starts trials in the order of its plan.
            slots=tuple(sorted(slots, key=lambda slot: (slot.started_at, slot.name))),
            repetitions=max(
                int(loose.amount(job.config.get("n_attempts")) or 1), *attempts.values()
            ),
            secrets=frozenset(self._secrets),
            has_every_trial=not job.found.loose_trials,
        )

    def _add_task(self, trial: Trial) -> TaskKey:
        location = loose.mapping(trial.config.get("task"))
        source = loose.text(location.get("source"))
        # The job's lock says the same as its own trials' locks do.
        told = trial.job_id == self._job.id and self._locks_of[source, trial.task_id] == 1
        locked = {} if told else loose.mapping(_trial_lock(trial.folder).get("task"))
        key = (source, loose.text(locked.get("name")) or trial.task_id)
        earlier = self._tasks.get(key)
        if earlier and _is_a_namesake(earlier, trial, location):
            key, earlier = (key[0], f"{key[1]}@{(trial.task_checksum or '')[:8]}"), None
        known = earlier.known if earlier else Task(id=key[1], name=key[1], source=key[0])
        digest = loose.text(locked.get("digest")) or known.digest
        known = replace(known, name=trial.task_name, checksum=trial.task_checksum, digest=digest)
        self._tasks[key] = SavedTask(known, location)
        return key

    def _add_agent(self, trial: Trial) -> Agent:
        saved = loose.mapping(trial.config.get("agent")) or {"name": trial.agent_name}
        known = self._job.memo.agent_of(trial.name)
        if self._last_config and self._last_config[:2] == (saved, known):
            return self._last_config[2]
        self._secrets.update(secrets_in(trial.config))
        self._class_names[import_path_of(saved)] = trial.agent_name
        agent = agent_of(saved, trial.agent_name, self._job_agents, known_digest=known)
        self._last_config = saved, known, agent
        self._trial_configs.setdefault(agent.digest, (trial.config, trial.folder))
        return self._agents.setdefault(agent.digest, agent)

    def _add_planned_agents(self) -> None:
        """Those with no finished trial yet, and the config's order, as the live plugin has them."""
        planned: dict[str, Agent] = {}
        remembered = self._job.memo.agents
        entries: Counter[str] = Counter()
        for index, saved in enumerate(self._job_agents):
            path = import_path_of(saved)
            known = remembered[index] if index < len(remembered) else None
            agent = agent_of(
                saved, self._class_names.get(path), self._job_agents, known_digest=known
            )
            awaited = not self._job.finished and (path is None or path in self._class_names)
            if agent.digest in self._agents or awaited:
                planned[agent.digest] = agent
                entries[agent.digest] += not known and "****" in str(saved.get("env"))
        self._agents = planned | self._agents
        for digest, count in entries.items():
            if count > 1:
                self._name_as_pooled(self._agents[digest], count)

    def _name_as_pooled(self, agent: Agent, count: int) -> None:
        name = f"{agent.name} ({count} configurations pooled)"
        self._agents[agent.digest] = replace(agent, name=name)
        self._job.warnings.append(
            f"Harbor masked the env values that may tell {count} of the agents apart, so their "
            f"trials count as one agent's: {name}. The plugin can tell them apart in a live job."
        )


def _trial_lock(folder: Path) -> Json:
    try:
        return read_optional(folder / "lock.json")
    except BadInput:
        return {}


def _is_a_namesake(earlier: SavedTask, trial: Trial, location: Json) -> bool:
    """Two direct tasks can have the same folder name."""
    differs = earlier.known.checksum not in (None, trial.task_checksum)
    return differs and earlier.location.get("path") != location.get("path")
