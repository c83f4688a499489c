"""What Harbor planned and what it did, the same whether read live or from a folder."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

type Json = dict[str, Any]
# None stands for NaN or infinity, which Harbor saves as null.
type Rewards = Mapping[str, float | None]


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    """A Harbor task. Once its folder is gone, only `id` and `name` are sure to be known."""

    id: str
    name: str
    source: str | None = None  # None: a direct task
    digest: str | None = None
    checksum: str | None = None  # Harbor's older content hash
    grader: str | None = None  # a digest of its tests and verifier settings
    instruction: str | None = None
    instruction_mark: str | None = None  # finds the first instruction inside a prompt
    step_instructions: Mapping[str, str] = field(default_factory=dict)
    reward_strategy: str | None = None
    reference: Json = field(default_factory=dict)
    config: Json = field(default_factory=dict)


def task_labels(task_config: Json) -> dict[str, str]:
    """The category and difficulty that a task.toml gives."""
    metadata = task_config.get("metadata")
    given = metadata.items() if isinstance(metadata, dict) else ()
    return {
        k: str(v) for k, v in given if k in ("category", "difficulty") and type(v) in (str, int)
    }


@dataclass(frozen=True, slots=True, kw_only=True)
class Agent:
    """One agent-and-model configuration, and so one experiment."""

    digest: str
    official_digest: str  # how the official plugin identifies it
    name: str
    model: str | None
    config: Json  # as Harbor saves it, secrets in kwargs included


@dataclass(frozen=True, slots=True, kw_only=True)
class HarnessFile:
    """A small text file of a harness, as it was when the job started."""

    name: str
    digest: str  # as the spec has it
    text: str  # masked
    skill: str | None = None  # the digest of the skill that it is a part of


@dataclass(frozen=True, slots=True, kw_only=True)
class HarnessSetup:
    """What is known of an agent's harness when its job starts. It holds no secret."""

    recipe: int
    fingerprint: str  # the `config_fingerprint`
    spec: Json
    config: Json  # the job's, with this agent alone, under `agent`
    harness_files: list[str]  # the globs
    ignored: list[str] = field(default_factory=list)  # the patterns of `harness_ignore`
    texts: list[HarnessFile] = field(default_factory=list)
    git_commit: str | None = None  # like the branch, no part of the fingerprint
    git_branch: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class PlannedTrial:
    """A trial that the job has planned, whether or not it has run."""

    name: str
    folder: Path
    task_id: str
    agent_digest: str
    trial_id: str | None = None  # None: not finished when the plan was read
    started_at: datetime | None = None
    # The rest is for an attempt that another job made.
    repetition: int | None = None  # its number there
    source_trial_id: str | None = None  # the trial in which the agent ran
    reused: bool = False  # `folder` is that trial's


def most_attempts(trials: Iterable[PlannedTrial]) -> int:
    """The largest number of trials that one agent has on one task."""
    return max(Counter((trial.agent_digest, trial.task_id) for trial in trials).values(), default=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class TaskCollection:
    """The tasks that share a dataset."""

    name: str
    kind: str
    tasks: tuple[Task, ...]
    complete: bool  # False: the job saw only a part, so absent tasks were not removed


@dataclass(frozen=True, slots=True)
class SourceJob:
    """A job whose attempts a regrade or a diff takes."""

    name: str
    id: str | None  # None: its folder is gone, or does not say


def is_diff(job_config: Json) -> bool:
    sources = job_config.get("source_jobs")
    return isinstance(sources, list) and any(
        isinstance(one, dict) and one.get("action") == "diff" for one in sources
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class Reuse:
    """A trial of a source job that a diff counts as its own."""

    trial_id: str
    folder: str  # its name in the source job's
    agent: int  # its place in the diff's config
    task: Json  # the diff's, in the form of a lock


@dataclass(frozen=True, slots=True, kw_only=True)
class DiffNotes:
    """What Harbor does not save of a diff."""

    started: str  # its reused trials are older, so they cannot tell
    reused: list[Reuse]


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """One job's trials on one collection of tasks, and all that recording them needs."""

    job_id: str
    job_name: str
    folder: Path
    harbor_version: str | None
    config: Json  # as Harbor saves it, secrets in kwargs included
    collection: TaskCollection
    agents: tuple[Agent, ...]
    setups: Mapping[str, HarnessSetup]  # by agent digest
    configured_agents: tuple[str, ...] = ()  # a digest for each entry of the job's config
    trials: tuple[PlannedTrial, ...]
    repetitions: int
    secrets: frozenset[str] = field(repr=False)
    has_every_trial: bool = True  # False: a trial that is absent here was not discarded
    is_whole_job: bool = True  # False: the job has further plans, for other datasets
    not_begun: tuple["Plan", ...] = ()  # for the job's datasets that have no trial yet
    gated: bool = False  # a gate chose its trials, and some are still to run
    source_jobs: tuple[SourceJob, ...] = ()  # of a regrade or a diff
    diff_started: str | None = None  # None: it is no diff


@dataclass(frozen=True, slots=True, kw_only=True)
class JobFile:
    """The content of `phoenix-harbor.json`: what a resume needs, and Harbor does not save."""

    job_id: str
    options: Json = field(default_factory=dict)
    agents: list[str] = field(default_factory=list)  # digests, in the order of the job's config
    trials: dict[str, tuple[str, int]] = field(default_factory=dict)  # agent digest, repetition
    setups: dict[str, HarnessSetup] = field(default_factory=dict)  # by agent digest
    graders: dict[str, str] = field(default_factory=dict)  # by task digest
    instruction_marks: dict[str, str] = field(default_factory=dict)  # by task digest
    # By path, the names of the variables that the job used as secrets. Never their values.
    env_files: dict[str, list[str]] = field(default_factory=dict)
    diff: DiffNotes | None = None

    def agent_of(self, trial_name: str) -> str | None:
        return self.trials[trial_name][0] if trial_name in self.trials else None

    @property
    def repetitions(self) -> dict[str, int]:
        return {name: repetition for name, (_, repetition) in self.trials.items()}


@dataclass(frozen=True, slots=True)
class Interval:
    """A stretch of time."""

    start: datetime
    end: datetime

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()


@dataclass(frozen=True, slots=True, kw_only=True)
class Failure:
    """An exception that Harbor recorded for a trial or for one of its steps."""

    type: str
    message: str
    traceback: str
    step: str | None
    phase: str | None = None  # environment, agent_setup, agent or verifier, if that is known


@dataclass(frozen=True, slots=True, kw_only=True)
class Stage:
    """The agent's work and its grading: one step of a task, or all of a single-step task."""

    step: str | None
    agent_time: Interval | None
    verifier_time: Interval | None
    rewards: Rewards
    failure: Failure | None
    usage: Mapping[str, float] = field(default_factory=dict)
    model_milliseconds: Sequence[Any] = ()  # how long each call took, as the agent saved it
    turns: float | None = None  # those that the agent took, if it says


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    """One finished trial, as its `result.json` tells it."""

    id: str
    name: str
    job_id: str | None
    folder: Path
    task_id: str
    task_name: str
    task_checksum: str | None
    agent_name: str | None
    agent_version: str | None
    model_name: str | None  # as the agent reports it, without the provider
    job_model: str | None = None  # as the job names it, with the provider
    config: Json
    time: Interval
    environment_time: Interval | None
    agent_setup_time: Interval | None
    stages: tuple[Stage, ...]  # never empty
    rewards: Rewards
    reward_valid: bool
    failure: Failure | None
    usage: Mapping[str, float]  # only the figures that Harbor reports
    # For an attempt that another job made and paid for. A reused trial is its own source.
    source_trial_id: str | None = None

    @property
    def reused(self) -> bool:
        return self.source_trial_id == self.id

    def as_planned(self, planned: PlannedTrial) -> "Trial":
        """Its own files do not say that it is reused, or that its source is a regrade too."""
        source = planned.source_trial_id
        return replace(self, source_trial_id=source) if source else self

    @property
    def multi_step(self) -> bool:
        return self.stages[0].step is not None

    def folder_of(self, stage: Stage) -> str:
        return f"{self.folder}/steps/{stage.step}" if stage.step else str(self.folder)

    @property
    def failures(self) -> list[Failure]:
        return [f for f in (self.failure, *(stage.failure for stage in self.stages)) if f]
