"""Works out which trials a diff reused, for one that ran without the plugin.

Harbor saves no word of them. But each task and agent has `n_attempts` trials, so those that the
lock lacks were reused. Harbor's own comparison needs the tasks as they were, which may have been
edited since. This one goes by the locks, and chooses in Harbor's order.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harbor.job_diff import SourceTrial, load_source_trials
from harbor.models.job.config import JobConfig
from harbor.models.job.lock import JobLock, TrialLock
from harbor.models.task.config import PackageInfo
from harbor.models.task.config import TaskConfig as TaskToml
from harbor.models.trial.config import AgentConfig, TaskConfig

from phoenix_harbor.errors import BadInput
from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import DiffNotes, Json, Reuse
from phoenix_harbor.output.wording import some
from phoenix_harbor.source.derived.listed_tasks import ListedTasks, is_untouched_since
from phoenix_harbor.source.derived.source_jobs import SourceJobs
from phoenix_harbor.source.json_files import read_optional
from phoenix_harbor.source.tasks.saved_tasks import candidate_folders, from_lock
from phoenix_harbor.source.tasks.task_folder import content_digest

type _Chosen = list[tuple[int, SourceTrial]]  # each with its agent's place in the config

_ADDRESS = {"path", "git_url", "git_commit_id"}
# What a trial's lock copies from its job's config.
_FROM_THE_CONFIG = (
    *("timeout_multiplier", "agent_timeout_multiplier", "verifier_timeout_multiplier"),
    *("agent_setup_timeout_multiplier", "environment_build_timeout_multiplier"),
    *("user_agent", "environment", "artifacts", "override_error_policy"),
)


def inferred_reuse(
    config: Json, lock: Json, folder: Path, sources: SourceJobs, warn: Callable[[str], None]
) -> DiffNotes:
    if sources.missing:
        raise sources.incomplete("the trials that it reuses")
    try:
        job, locked = JobConfig.model_validate(config), JobLock.model_validate(lock)
    except ValueError:
        raise BadInput(
            f"{folder} is a diff that ran without the plugin, so only its config.json and "
            "lock.json say which trials it reused. One is missing, or this Harbor cannot read it."
        ) from None
    try:
        trials = load_source_trials(list(zip(job.source_jobs, sources.folders, strict=True)))
    except ValueError as error:
        # The rest of the message quotes the file.
        raise BadInput(f"{folder} is a diff. {str(error).partition(': ')[0]}") from None
    inference = _Inference(job, locked, folder.resolve(), sources, trials)
    reused = [*inference.of_locked_tasks(), *inference.of_other_tasks(warn)]
    return DiffNotes(started=locked.created_at.isoformat(), reused=reused)


@dataclass(frozen=True, slots=True)
class _Today:
    """A task's folder as it is now."""

    folder: Path
    package: PackageInfo | None


class _Inference:
    """One diff's lock, beside the trials that it could have reused."""

    def __init__(
        self,
        job: JobConfig,
        lock: JobLock,
        folder: Path,
        sources: SourceJobs,
        trials: Sequence[SourceTrial],
    ) -> None:
        self._job, self._lock, self._folder, self._sources = job, lock, folder, sources
        self._locked: dict[tuple[str | None, str], list[TrialLock]] = defaultdict(list)
        self._examples: dict[str, TrialLock] = {}  # by agent
        for one in lock.trials:
            self._locked[one.task.source, one.task.name].append(one)
            self._examples[_key(one.agent)] = one
        self._names: dict[tuple[str | None, str], str] = {}  # Harbor pairs tasks by these
        self._usable: dict[str, list[SourceTrial]] = defaultdict(list)  # by name
        for trial in {trial.id: trial for trial in trials}.values():
            task, ended = trial.lock.task, trial.result.finished_at
            self._names[task.source, task.name] = self._names[None, task.name] = trial.task_name
            # A source may have been resumed since.
            was_there = ended and ended.timestamp() <= lock.created_at.timestamp()
            if was_there and task.version and trial.completed_successfully:
                self._usable[trial.task_name].append(trial)
        planned = Counter(
            lenient.mapping(one.get("task")).get("name")
            for source in sources.folders
            for one in lenient.mappings(read_optional(source / "lock.json").get("trials"))
        )
        self._lacking = planned - Counter(trial.lock.task.name for trial in trials)

    def of_locked_tasks(self) -> list[Reuse]:
        reused = []
        for locks in self._locked.values():
            task = locks[0].task.model_dump(mode="json", exclude_none=True)
            name = self._name_of(task, self._today(from_lock(task).location))
            chosen = self._choose(self._usable.pop(name, []), locks[0].task.version, locks)
            if chosen is None:
                raise self._sources.incomplete(f"the trials of {task['name']} that it reuses")
            reused += _as_reuse(chosen, task)
        return reused

    def of_other_tasks(self, warn: Callable[[str], None]) -> list[Reuse]:
        """Each task of a source that the lock lacks was either wholly reused, or left out."""
        lacking = self._lacking.keys() - {name for _, name in self._locked}
        if not (lacking or any(map(self._choices, self._usable.values()))):
            return []
        listed = ListedTasks(self._job, self._folder, self._lock.created_at)
        reused = [one for task in listed.tasks for one in self._of_listed(task)]
        left = {
            trials[0].lock.task.name for trials in self._usable.values() if self._choices(trials)
        }
        if doubtful := sorted(filter(listed.may_have_had, left)):
            warn(
                f"Harbor does not save whether this diff reused {some(doubtful)}. The dataset "
                f"has no such task today, so the job's mean is without those {len(doubtful)}."
            )
        return reused

    def _of_listed(self, listed: TaskConfig) -> list[Reuse]:
        task_id = listed.get_task_id().get_name()
        if (listed.source, task_id) in self._locked:
            return []
        location = listed.model_dump(mode="json", exclude_none=True)
        task = listed.model_dump(mode="json", include=_ADDRESS, exclude_none=True)
        task |= {"name": task_id, "source": listed.source}
        today = self._today(location)
        usable = self._usable.pop(self._name_of(task, today), [])
        chosen = self._choose(usable, today.package.version) if today and today.package else None
        is_todays = bool(
            chosen and today and is_untouched_since(today.folder, self._lock.created_at)
        )
        if not chosen and len(choices := self._choices(usable)) == 1:
            [chosen] = choices
        elif not chosen and choices:
            raise BadInput(
                f"{self._folder.name} is a diff that ran without the plugin. Its sources have "
                f"several versions of {task_id}, and nothing says which one it reused. Put that "
                "task back as the job had it."
            )
        if not chosen:
            if task_id in self._lacking:
                raise self._sources.incomplete(f"the trials of {task_id} that it reuses")
            return []  # it was added to the dataset later
        # Where the job's own revision is unknown, the one that the attempts ran on stands in.
        task["digest"] = chosen[0][1].lock.task.digest
        if listed.is_package_task():
            is_pinned = (listed.ref or "").startswith("sha256:")
            task |= {"type": "package", **({"digest": listed.ref} if is_pinned else {})}
        elif today and is_todays:
            task["digest"] = content_digest(today.folder)
        return _as_reuse(chosen, task)

    def _choices(self, usable: list[SourceTrial]) -> list[_Chosen]:
        """Each set of trials that would leave nothing to run, whatever the task's version was."""
        found = (self._choose(usable, one) for one in {one.lock.task.version for one in usable})
        return list({frozenset(t.id for _, t in one): one for one in found if one}.values())

    def _choose(
        self, usable: list[SourceTrial], version: str | None, locks: Sequence[TrialLock] = ()
    ) -> _Chosen | None:
        """None if there are too few to make up every agent's attempts."""
        left = [trial for trial in usable if _is_reusable(trial.lock.task.version, version)]
        left.sort(key=lambda trial: trial.lock.task.version != version)
        to_run = Counter(_key(one.agent) for one in locks)
        chosen: _Chosen = []
        for place, agent in enumerate(self._job.agents):
            # Agents that differ only in a masked value share their trials.
            own = min(self._job.n_attempts, to_run[_key(agent)])
            to_run[_key(agent)] -= own
            wanted = self._job.n_attempts - own
            fitting = [trial for trial in left if self._fits(trial.lock, agent)][:wanted]
            if len(fitting) < wanted:
                return None
            chosen += [(place, trial) for trial in fitting]
            left = [trial for trial in left if not any(trial is one for one in fitting)]
        return chosen

    def _fits(self, source: TrialLock, agent: AgentConfig) -> bool:
        """Whether the job's lock for such a trial would have equalled the source's."""
        own = self._examples.get(_key(agent))
        if not own and _skill_names(agent) != _skill_names(source.agent):
            return False
        # Only a lock has the digests of the job's files. With no trial to run, they all matched.
        example = own or next(iter(self._lock.trials), source)
        parts = {name: getattr(self._job, name) for name in _FROM_THE_CONFIG} | {
            "task": source.task,
            "agent": agent,
            "skills": (own or source).skills,
            "verifier": source.verifier.model_copy(update=dict(self._job.verifier)),
            "source_trial": None,
        }
        return bool(example.model_copy(update=parts) == source)

    def _name_of(self, task: Json, today: _Today | None) -> str:
        if today and today.package and today.package.name in self._usable:
            return today.package.name
        keys = (task.get("source"), task["name"]), (None, task["name"])
        return next((self._names[key] for key in keys if key in self._names), "")

    def _today(self, location: Json) -> _Today | None:
        for folder in candidate_folders(location, self._folder):
            with suppress(OSError, ValueError):
                text = (folder / "task.toml").read_text("utf-8")
                return _Today(folder, TaskToml.model_validate_toml(text).task)
        return None


def _as_reuse(chosen: _Chosen, task: Json) -> list[Reuse]:
    return [
        Reuse(trial_id=str(trial.id), folder=trial.trial_dir.name, agent=place, task=task)
        for place, trial in chosen
    ]


def _is_reusable(source: str | None, target: str | None) -> bool:
    """The same semantic version, or another patch of it."""
    old, new = (re.split(r"[.+-]", version or "")[:3] for version in (source, target))
    return source == target or (old[:2] == new[:2] and old != new)


def _key(agent: AgentConfig) -> str:
    return json.dumps(agent.model_dump(mode="json"), sort_keys=True)


def _skill_names(agent: AgentConfig) -> list[str]:
    return sorted(Path(skill).name for skill in agent.skills)
