"""A running Harbor job as plans."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Callable
from importlib.metadata import version
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from harbor.job import Job
from harbor.models.trial.config import AgentConfig
from harbor.utils.import_path import import_class
from pydantic import BaseModel

from phoenix_harbor.config.settings import Settings
from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import (
    Agent,
    HarnessSetup,
    JobFile,
    Json,
    Plan,
    PlannedTrial,
    most_attempts,
)
from phoenix_harbor.model.shards import shard_of
from phoenix_harbor.secrets.known_values import secrets_in
from phoenix_harbor.source.agents import agent_of, import_path_of
from phoenix_harbor.source.gate_file import is_gated
from phoenix_harbor.source.harness import setups
from phoenix_harbor.source.json_files import read_optional
from phoenix_harbor.source.running.job_tasks import JobTasks

if TYPE_CHECKING:
    from phoenix_harbor.source.derived.source_jobs import SourceJobs


def saved_config(job: Job) -> Json:
    with warnings.catch_warnings(action="ignore"):
        return job.config.model_dump(mode="json")


def plans_of(
    job: Job,
    config: Json,
    settings: Settings,
    job_file: JobFile,
    warn: Callable[[str], None],
    sources: SourceJobs | None = None,
) -> list[Plan]:
    """One for each source of tasks. `grouping.arranged` turns them into one for each dataset.

    `config` is the job's `saved_config`, and `sources` is given for a regrade or a diff.
    """
    tasks = JobTasks(job, config, warn)
    unmasked = _unmasked(job.config)
    secrets = {*secrets_in(unmasked), *settings.users_rules.secrets_in(unmasked), *tasks.secrets}
    if sources:
        sources.read_trials(settings)
        secrets |= sources.secrets
    if sources and not sources.is_diff:
        configured = []
        agents, known_setups = sources.agents, sources.setups | job_file.setups
    else:
        configured = _agents(job.config.agents, job_file)
        agents = {agent.digest: agent for _, agent in configured}
        known_setups = _setups(job, config, configured, settings, job_file, warn)
    kept = {result.trial_name: result for result in job._existing_trial_results}
    trials: dict[str | None, list[PlannedTrial]] = defaultdict(list)
    if sources and job_file.diff:
        for reuse, found in sources.read_reused(job_file.diff.reused):
            _, agent = configured[reuse.agent]
            trials[reuse.task.get("source")].append(
                sources.plan_reused(found, reuse.task["name"], agent.digest)
            )
    for trial in job._trial_configs:
        name, origin = trial.trial_name, None
        if sources and trial.source_trial:
            origin = sources.origin(name, str(trial.source_trial.trial_id), job_file)
        known = origin.agent_digest if origin else job_file.agent_of(name)
        trials[trial.task.source].append(
            PlannedTrial(
                name=name,
                folder=job.job_dir / name,
                task_id=tasks.id_of(trial.task),
                agent_digest=known or _matching(configured, trial.agent).digest,
                trial_id=str(kept[name].id) if name in kept else None,
                repetition=origin.repetition if origin else None,
                source_trial_id=origin.trial_id if origin else None,
            )
        )
    if sources:
        for caveat in sources.caveats([t for own in trials.values() for t in own], known_setups):
            warn(caveat)
    gated = is_gated(job.job_dir, trials=len(kept), planned=len(job._trial_configs))
    return [
        Plan(
            job_id=str(job.id),
            job_name=job.config.job_name,
            folder=job.job_dir,
            harbor_version=version("harbor"),
            config=config,
            collection=collection,
            agents=tuple(agents.values()),
            setups=known_setups,
            configured_agents=tuple(agent.digest for _, agent in configured),
            trials=tuple(trials[source]),
            repetitions=most_attempts(trials[source]),
            secrets=frozenset(secrets),
            gated=gated,
            source_jobs=sources.jobs if sources else (),
            diff_started=job_file.diff.started if job_file.diff else None,
        )
        for source, collection in tasks.collections.items()
    ]


def _agents(configs: list[AgentConfig], job_file: JobFile) -> list[tuple[AgentConfig, Agent]]:
    unmasked = [config.model_dump(mode="json") | {"env": config.env} for config in configs]
    agents = []
    for config, known in zip_longest(configs, job_file.agents):
        saved = config.model_dump(mode="json")
        name = _class_name(path) if (path := import_path_of(saved)) else None
        agents.append((config, agent_of(saved, name, unmasked, env=config.env, known_digest=known)))
    return agents


def _setups(
    job: Job,
    saved: Json,
    agents: list[tuple[AgentConfig, Agent]],
    settings: Settings,
    job_file: JobFile,
    warn: Callable[[str], None],
) -> dict[str, HarnessSetup]:
    # Harbor masks some values that are no secret, such as MAX_TOKENS on 0.21.
    real = saved | {
        name: saved[name] | {"env": part.env}
        for name in ("environment", "verifier", "user_agent")
        if (part := getattr(job.config, name, None))
    }
    real_agents = {agent.digest: agent.config | {"env": given.env} for given, agent in agents}
    if shard_of(saved) and len(job._existing_trial_results) < len(job._trial_configs):
        # Its trials will run with today's harness, which must be the one that was declared.
        return setups.setups_now(real, real_agents, settings)
    if real_agents.keys() <= job_file.setups.keys():
        setups.warn_of_drift(job_file.setups, real, real_agents, settings, warn)
        return job_file.setups
    if starts := [kept.started_at for kept in job._existing_trial_results if kept.started_at]:
        locks = lenient.mappings(read_optional(job.job_dir / "lock.json").get("trials"))
        saved_agents = {agent.digest: agent.config for _, agent in agents}
        return setups.past_setups(
            saved,
            saved_agents,
            settings,
            folder=job.job_dir,
            trial_locks=locks,
            started=min(starts),
        )
    return setups.setups_now(real, real_agents, settings)


def _class_name(import_path: str) -> str | None:
    try:
        agent_class: Any = import_class(import_path, label="agent")
        return str(agent_class.name())
    except (ImportError, ValueError, TypeError, AttributeError):
        # Harbor reports a bad path itself, and `name` may need an instance.
        return None


def _matching(agents: list[tuple[AgentConfig, Agent]], config: AgentConfig) -> Agent:
    """A kept trial's config comes from disk, where Harbor has masked its secrets."""
    for known, agent in agents:
        if known is config:
            return agent
    saved = config.model_dump()
    return next(agent for known, agent in agents if known.model_dump() == saved)


def _unmasked(value: Any) -> Any:
    """`model_dump` would mask the very values that we need to know."""
    if isinstance(value, BaseModel):
        return {name: _unmasked(item) for name, item in value}
    return [_unmasked(item) for item in value] if isinstance(value, list) else value
