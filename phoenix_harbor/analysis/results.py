"""What analysis takes. A job's folder and a Phoenix experiment are both read into these."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol

from phoenix_harbor.causes.conduct import Flag
from phoenix_harbor.causes.diagnosis import Cause, Diagnosis
from phoenix_harbor.fingerprint.diff import Change
from phoenix_harbor.fingerprint.job_evidence import JobEvidence
from phoenix_harbor.mapping.harness_metadata import Revision
from phoenix_harbor.model.records import HarnessSetup, Json
from phoenix_harbor.secrets.users_rules import UsersRules

COST, SECONDS = "cost_usd", "seconds"
MEASURES = ("tool_calls", "input_tokens", "cached_tokens", "output_tokens", COST)
_NAMES_SHOWN = 5


class StoredTrace(NamedTuple):
    """Where in Phoenix a trial's spans are."""

    endpoint: str
    project: str
    id: str


class TrialFacts(NamedTuple):
    """What explains a trial, and where to read more of it."""

    name: str = ""
    diagnosis: Diagnosis = Diagnosis(Cause.UNKNOWN)  # of a folder, only if causes were asked for
    labels: Mapping[str, str] = {}  # its task's category and difficulty, likewise
    cost: float | None = None  # as Harbor has it
    folder: str | None = None
    # Only Phoenix has the rest.
    flags: list[Flag] | None = None
    trace: StoredTrace | None = None


class Inspection(NamedTuple):
    """What a closer look at one trial shows. None: it has no trajectory to tell."""

    diagnosis: Diagnosis
    flags: list[Flag] | None
    commands: list[str] | None


class TrialOutcome(NamedTuple):
    """How one trial ended, and what it used.

    It is a tuple, which passes between processes many times quicker than a frozen dataclass.
    """

    task: str
    started: datetime
    rewards: Mapping[str, float | None]  # None: Harbor does not count it
    measures: Mapping[str, float]  # `infra_ok`, and those of `seconds` and MEASURES that are known
    link: str | None  # its trace, or its folder
    id: str = ""  # Harbor's
    exception: str | None = None  # the type of its first one
    message: str = ""  # that exception's
    facts: TrialFacts = TrialFacts()
    # If it is regraded or reused: the trial in which the agent ran, and which paid for that.
    source: str | None = None

    @property
    def attempt(self) -> str:
        return self.source or self.id

    @property
    def reused(self) -> bool:
        return self.source == self.id


class Inspect(Protocol):
    """A way to look closely at a few trials."""

    def __call__(self, trials: Sequence[TrialOutcome], *, commands: bool) -> list[Inspection]: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class JobSummary:
    """The name, agent and size of a job, by which an answer refers to it."""

    name: str
    id: str
    dataset: str
    agent: str
    model: str | None
    fingerprint: str | None
    config_fingerprint: str | None
    started: datetime | None
    tasks: int
    trials: int
    source: str  # a folder or a link
    link: str | None = None  # its page in Phoenix
    pooled: tuple[str, ...] = ()  # the names of its jobs, if it is several
    git_commit: str | None = None
    git_branch: str | None = None


@dataclass(slots=True, kw_only=True)
class JobResults:
    """One agent's trials in one job, with what is known of its harness."""

    source: str  # a folder or a link
    job_id: str
    job_name: str
    dataset: str
    agent: str
    model: str | None
    agent_digest: str
    setup: HarnessSetup | None  # None: the official plugin recorded it
    finished: bool
    gated: bool = False  # a gate chose its trials, so their mean is not the suite's score
    merged: bool = False  # its trials are those of several jobs
    began: datetime | None = None  # given where some of its trials are older than the job
    trials: list[TrialOutcome] = field(default_factory=list)
    evidence: JobEvidence = field(default_factory=JobEvidence)
    revisions: dict[str, Revision] = field(default_factory=dict)  # by task
    warnings: list[str] = field(default_factory=list)
    link: str | None = None  # its page in Phoenix, if it is known to be recorded
    harbor_version: str | None = None
    parts: list["JobResults"] = field(default_factory=list)  # what was pooled into it, if anything
    mixed: list[Change] = field(default_factory=list)  # how the harnesses of those differ
    # Only a folder has the rest.
    is_whole_job: bool = False  # its job ran no other dataset
    stated_means: dict[str, float] = field(default_factory=dict)  # Harbor's own, by reward key
    resumable: bool = True  # False: the job's own config is gone
    has_job_file: bool = False  # the plugin ran with it
    read_grader: Callable[[str], str | None] | None = None  # slow, so only for an edited task
    plain_config: Json = field(default_factory=dict, repr=False)
    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    users_rules: UsersRules = field(default_factory=UsersRules)

    @property
    def name(self) -> str:
        return f"{self.job_name} · {self.agent}"

    @property
    def folder(self) -> str | None:
        return None if self.source.startswith(("http://", "https://")) else self.source

    @property
    def started(self) -> datetime | None:
        return self.began or min((trial.started for trial in self.trials), default=None)

    @property
    def borrows(self) -> bool:
        """Whether another job may hold some of the same attempts."""
        return self.merged or any(trial.source for trial in self.trials)

    @property
    def tasks(self) -> set[str]:
        return {trial.task for trial in self.trials}

    @property
    def reward_keys(self) -> set[str]:
        return {key for trial in self.trials for key in trial.rewards}

    @property
    def fingerprint(self) -> str | None:
        setup = self.setup
        if setup is None or self.mixed:
            return None
        return self.evidence.fingerprint(setup.fingerprint, setup.recipe)

    @property
    def spec(self) -> Json | None:
        return self.evidence.added_to(self.setup.spec) if self.setup else None

    def order(self) -> tuple[float, str]:
        """A key that sorts jobs oldest first."""
        started = self.started
        return started.timestamp() if started else 0, self.job_name

    def graded(self, metric: str) -> dict[str, list[float | None]]:
        """By task, each trial's reward. None stands for a trial with no valid one."""
        return self.values(lambda trial: trial.rewards.get(metric))

    def values(self, read: Callable[[TrialOutcome], float | None]) -> dict[str, list[float | None]]:
        by_task = defaultdict(list)
        for trial in self.trials:
            by_task[trial.task].append(read(trial))
        return dict(by_task)

    def samples(self, read: Callable[[TrialOutcome], float | None]) -> dict[str, list[float]]:
        """By task, the value of each trial that has one."""
        by_task = defaultdict(list)
        for trial in self.trials:
            if (value := read(trial)) is not None:
                by_task[trial.task].append(value)
        return dict(by_task)

    def scores(self, metric: str) -> dict[str, list[float]]:
        """A trial with no valid reward is left out. It is never a 0."""
        return self.samples(lambda trial: trial.rewards.get(metric))

    def coverage(self, metric: str) -> dict[str, list[float]]:
        return self.samples(lambda trial: float(trial.rewards.get(metric) is not None))

    def measured(self, name: str) -> dict[str, list[float]]:
        return self.samples(lambda trial: trial.measures.get(name))

    def summary(self) -> JobSummary:
        names = {part.job_id: part.job_name for part in self.parts}.values()
        return JobSummary(
            name=self.job_name,
            id=self.job_id,
            dataset=self.dataset,
            agent=self.agent,
            model=self.model,
            fingerprint=self.fingerprint,
            config_fingerprint=self.setup.fingerprint if self.setup else None,
            started=self.started,
            tasks=len(self.tasks),
            trials=len(self.trials),
            source=self.source,
            link=self.link,
            pooled=tuple(names) if len(names) > 1 else (),
            git_commit=self.setup.git_commit if self.setup else None,
            git_branch=self.setup.git_branch if self.setup else None,
        )


def latest_gradings(trials: Sequence[TrialOutcome]) -> list[TrialOutcome]:
    """Each attempt once, however often it was regraded or reused."""
    if not any(trial.source for trial in trials):
        return list(trials)
    # A reused trial has its source's time, and gives way to the source itself.
    latest = {t.attempt: t for t in sorted(trials, key=lambda t: (t.started, not t.reused))}
    return [trial for trial in trials if latest[trial.attempt] is trial]


def borrowed_attempts(job: JobResults) -> str:
    """For a sentence that has the job as its subject. Empty if it made them all itself."""
    reused = sum(trial.reused for trial in job.trials)
    counts = {"reuses": reused, "regrades": sum(bool(t.source) for t in job.trials) - reused}
    parts = [f"{verb} {count}" for verb, count in counts.items() if count]
    return f"{' and '.join(parts)} attempt(s)" if parts else ""


def listed(names: Collection[str]) -> str:
    """A few names of tasks or jobs, for a sentence."""
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return (", ".join(sorted(names)[:_NAMES_SHOWN]) or "none") + more
