"""What a regrade or a diff takes from the jobs that made its attempts."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from phoenix_harbor.config.options import SECRECY
from phoenix_harbor.config.settings import Settings
from phoenix_harbor.errors import BadInput
from phoenix_harbor.fingerprint.regrading import regraded_setup
from phoenix_harbor.fingerprint.setup_changes import setup_changes
from phoenix_harbor.model import lenient
from phoenix_harbor.model.digests import digest
from phoenix_harbor.model.records import (
    Agent,
    HarnessSetup,
    JobFile,
    Json,
    Plan,
    PlannedTrial,
    Reuse,
    SourceJob,
    Trial,
    is_diff,
)
from phoenix_harbor.model.shards import Shard
from phoenix_harbor.output.wording import some
from phoenix_harbor.source.json_files import read_optional
from phoenix_harbor.source.tasks.saved_tasks import base_folders
from phoenix_harbor.source.trial_result import read_trial


class SavedJob(Protocol):
    """A source job's folder, opened."""

    id: str
    name: str
    config: Json
    job_file: JobFile
    shard: Shard | None

    def plans(self, settings: Settings, *, read_tasks: bool) -> list[Plan]: ...


@dataclass(frozen=True, slots=True)
class Origin:
    """Where an attempt comes from."""

    trial_id: str | None  # of the trial in which the agent ran, however often it was regraded
    agent_digest: str | None = None  # None: in a diff, whose own config has its agents
    repetition: int | None = None


class SourceJobs:
    """The source jobs of one regrade or diff."""

    def __init__(self, config: Json, folder: Path, open_job: Callable[[Path], SavedJob]) -> None:
        self.is_diff = is_diff(config)
        self.folders: list[Path] = []
        self.missing: list[str] = []  # the names of those whose folders were not found
        self.secrets: set[str] = set()
        # These three are a regrade's. A diff has its own.
        self.agents: dict[str, Agent] = {}  # by digest
        self.setups: dict[str, HarnessSetup] = {}
        self.repetitions = 1
        self._config = config
        self._name = folder.resolve().name
        self._origins: dict[str | None, Origin] = {}  # by the source trial's id
        self._harnesses: dict[str | None, HarnessSetup] = {}  # likewise
        self._saved: list[SavedJob] = []
        jobs = []
        for entry in lenient.mappings(config.get("source_jobs")):
            if found := source_folder(entry, config, folder.resolve()):
                self.folders.append(found)
                self._saved.append(saved := open_job(found))
                # Phoenix has a shard's trials under the id of the whole job.
                recorded_id = saved.shard.job_id if saved.shard else saved.id
                jobs.append(SourceJob(saved.name, recorded_id or None))
            else:
                job_id, path = lenient.text(entry.get("job_id")), lenient.text(entry.get("path"))
                jobs.append(SourceJob(Path(path).name if path else str(job_id), job_id))
                self.missing.append(jobs[-1].name)
        self.jobs = tuple(jobs)

    def inherited_by(self, own: JobFile) -> JobFile:
        """It shows its sources' files, so their secrets are its own. So is a regrade's dataset."""
        options, env_files = dict(own.options), dict(own.env_files)
        files = [saved.job_file for saved in self._saved]
        datasets = {file.options.get("dataset") for file in files}
        if len(datasets) == 1 and not self.is_diff:
            options.setdefault("dataset", datasets.pop())
        for file in files:
            for name in SECRECY:
                if name in file.options:
                    options[name] = sorted({*options.get(name, ()), *file.options[name]})
            for path, names in file.env_files.items():
                env_files[path] = sorted({*env_files.get(path, ()), *names})
        return replace(own, options=options, env_files=env_files)

    def read_trials(self, settings: Settings) -> None:
        """Fills in the secrets and the origins, and for a regrade the agents and harnesses."""
        config = settings.users_rules.hidden(self._config)
        attempts: Counter[tuple[str, str, str]] = Counter()
        for saved in self._saved:
            its_own = Settings.load(_secrecy(settings), saved.job_file.options | {"dataset": None})
            numbers = saved.job_file.repetitions
            for plan in saved.plans(its_own, read_tasks=False):
                self.secrets |= plan.secrets
                keys = {} if self.is_diff else self._adopt_agents(plan, config)
                for trial in sorted(
                    plan.trials, key=lambda trial: numbers.get(trial.name, trial.repetition or 0)
                ):
                    key = keys.get(trial.agent_digest)
                    place = key or trial.agent_digest, plan.collection.name, trial.task_id
                    attempts[place] += 1
                    first = trial.source_trial_id or trial.trial_id
                    self._origins[trial.trial_id] = Origin(first, key, attempts[place])
                    self._harnesses[trial.trial_id] = plan.setups[trial.agent_digest]
        if not self.is_diff:
            self.repetitions = max(attempts.values(), default=1)

    def origin(self, trial_name: str, source_trial_id: str | None, job_file: JobFile) -> Origin:
        """The job's own file knows the agent even when the source's folder is gone."""
        origin = self._origins.get(source_trial_id, Origin(source_trial_id))
        if trial_name in job_file.trials:
            return Origin(origin.trial_id, *job_file.trials[trial_name])
        if self.is_diff or origin.agent_digest:
            return origin
        raise BadInput(
            f"{trial_name} regrades a trial that was not found in {self._names}, and only that "
            "job says how the attempt was made. Put that job's folder beside this one's."
        )

    def read_reused(self, reused: Sequence[Reuse]) -> Iterator[tuple[Reuse, Trial]]:
        """Raises at the end unless it found them all."""
        lost = 0
        for one in reused:
            if trial := self._find(one):
                yield one, trial
            lost += trial is None
        if lost:
            raise self.incomplete(f"{lost} of the {len(reused)} trials that it reuses")

    def plan_reused(self, trial: Trial, task_id: str, agent_digest: str) -> PlannedTrial:
        return PlannedTrial(
            name=trial.name,
            folder=trial.folder,
            task_id=task_id,
            agent_digest=agent_digest,
            trial_id=trial.id,
            started_at=trial.time.start,
            repetition=self._origins.get(trial.id, Origin(None)).repetition,
            source_trial_id=trial.id,
            reused=True,
        )

    def incomplete(self, what: str) -> BadInput:
        return BadInput(
            f"{self._name} is a diff, and {what} could not be read in "
            f"{', '.join(self.missing) or self._names}. Its mean would cover only a part of its "
            "trials. Put that job's whole folder beside this one's."
        )

    def caveats(
        self, trials: Sequence[PlannedTrial], setups: Mapping[str, HarnessSetup]
    ) -> Iterator[str]:
        if not self.is_diff:
            if diffs := [saved.name for saved in self._saved if is_diff(saved.config)]:
                yield (
                    f"Harbor regrades only the trials that {some(diffs)} has folders for, and "
                    "none that it reused."
                )
            return
        pairs = {
            (then.fingerprint, trial.agent_digest): then
            for trial in trials
            if (then := self._harnesses.get(trial.source_trial_id))
        }
        changed = {
            change.path
            for (_, agent), then in pairs.items()
            for change in setup_changes(then, setups[agent])
            if change.certain
        }
        if changed:
            yield (
                f"Harbor keeps attempts of {self._names}, whose harness differs in "
                f"{some(sorted(changed))}. Only the trials that it runs again show that change."
            )

    @property
    def _names(self) -> str:
        return ", ".join(job.name for job in self.jobs)

    def _find(self, reuse: Reuse) -> Trial | None:
        for folder in self.folders:
            with suppress(BadInput):
                if (trial := read_trial(folder / reuse.folder)).id == reuse.trial_id:
                    return trial
        return None

    def _adopt_agents(self, plan: Plan, config: Json) -> dict[str, str]:
        """Returns the digest that each of the source's agents has in the regrade."""
        if plan.gated:
            raise BadInput(
                f"A gate chose the trials of {plan.job_name}, so the mean of a regrade is not the "
                "suite's score. Complete that job with `harbor job resume`, and then regrade it."
            )
        with_trials = {trial.agent_digest for trial in plan.trials}
        return {
            agent.digest: self._add(agent, regraded_setup(plan.setups[agent.digest], config))
            for agent in plan.agents
            if agent.digest in with_trials
        }

    def _add(self, agent: Agent, setup: HarnessSetup) -> str:
        """Two source jobs can run one agent with different harnesses. Those stay apart."""
        if self.setups.setdefault(agent.digest, setup).fingerprint != setup.fingerprint:
            agent = replace(agent, digest=digest([agent.digest, setup.fingerprint]))
            self.setups.setdefault(agent.digest, setup)
        self.agents.setdefault(agent.digest, agent)
        return agent.digest


def _secrecy(settings: Settings) -> Json:
    return {name: getattr(settings, name) for name in SECRECY}


def source_folder(entry: Json, config: Json, own: Path) -> Path | None:
    """Where the config says, then beside this job, since jobs get moved and renamed."""
    job_id, path = lenient.text(entry.get("job_id")), lenient.text(entry.get("path"))
    # Harbor downloads a job of its hub to `.sources`.
    places = (
        [*(base / path for base in _ran_in(config, own)), Path(path), own.parent / Path(path).name]
        if path
        else sorted((own.parent / ".sources" / str(job_id)).glob("*"))
    )
    for place in places:
        # A later job may have taken the name.
        is_another = job_id and _id_in(place) not in (job_id, None)
        if place.is_dir() and place.resolve() != own and not is_another:
            return place
    siblings = sorted(own.parent.iterdir()) if job_id else []
    return next((place for place in siblings if place != own and _id_in(place) == job_id), None)


def _ran_in(config: Json, own: Path) -> list[Path]:
    """Where Harbor can have run. A config that was written by hand keeps its relative paths."""
    jobs_dir = lenient.text(config.get("jobs_dir")) or "jobs"
    return [base for base in base_folders(own) if (base / jobs_dir).resolve() == own.parent]


def _id_in(job_folder: Path) -> str | None:
    with suppress(BadInput):
        return lenient.text(read_optional(job_folder / "result.json").get("id"))
    return None
