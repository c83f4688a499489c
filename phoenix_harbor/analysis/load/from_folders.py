"""Job folders and config files as results."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from phoenix_harbor.analysis.results import (
    COST,
    SECONDS,
    JobResults,
    TrialFacts,
    TrialOutcome,
    listed,
)
from phoenix_harbor.causes.rules import diagnose
from phoenix_harbor.config.settings import Settings
from phoenix_harbor.fingerprint.evidence import evidence_of
from phoenix_harbor.fingerprint.portable_config import plain_config
from phoenix_harbor.mapping.harness_metadata import Revision
from phoenix_harbor.mapping.rewards import INFRA_OK, counted_rewards
from phoenix_harbor.mapping.usage import usage_from_trajectory
from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import Agent, Json, Plan, Trial
from phoenix_harbor.secrets.known_values import secrets_in
from phoenix_harbor.source.folder.discovery import FoundJob
from phoenix_harbor.source.folder.job_folder import JobFolder
from phoenix_harbor.source.harness.config_file import configured_agents
from phoenix_harbor.source.tasks.labels import read_labels
from phoenix_harbor.source.tasks.saved_tasks import SavedTask, TaskFolders, with_content
from phoenix_harbor.source.trial_result import read_trial
from phoenix_harbor.trajectories.logs import TrialLogs, read_logs


def read_job(
    found: FoundJob, options: Mapping[str, Any], *, trajectories: bool = True, causes: bool = False
) -> list[JobResults]:
    """One for each dataset and agent.

    Without `trajectories` it reads only each trial's result, which is several times quicker. The
    tool calls, and whatever trials show of their harness, are then unknown. With `causes`
    it also reads the verifiers' files and the tasks' labels.
    """
    job = JobFolder(found)
    trials: dict[Path, Trial] = {}

    def keep(trial: Trial) -> bool:
        trials[trial.folder] = trial
        return True

    settings = Settings.load(options, job.job_file.options)
    plans = job.plans(settings, keep, read_tasks=False)
    read = [
        _results(job, plan, agent, trials, trajectories, causes)
        for plan in plans
        for agent in plan.agents
    ]
    if len(read) == 1 and job.finished:
        read[0].stated_means = _stated_means(job.result, read[0].reward_keys)
    return [
        replace(results, users_rules=settings.users_rules, is_whole_job=len(plans) == 1)
        for results in read
    ]


def read_config(path: Path, options: Mapping[str, Any]) -> list[JobResults]:
    """With no trials, and with its files as they are today."""
    return [
        JobResults(
            source=str(path),
            job_id="",
            job_name=path.name,
            dataset="",
            agent=agent.name,
            model=agent.model,
            agent_digest=agent.digest,
            setup=setup,
            finished=True,
            secrets=frozenset(secrets_in(agent.config)),
        )
        for agent, setup in configured_agents(path, Settings.load(options))
    ]


def _results(
    job: JobFolder,
    plan: Plan,
    agent: Agent,
    trials: Mapping[Path, Trial],
    trajectories: bool,
    causes: bool,
) -> JobResults:
    setup = plan.setups[agent.digest]
    saved_tasks: dict[str, SavedTask] = {}
    results = JobResults(
        source=str(plan.folder),
        job_id=plan.job_id,
        job_name=plan.job_name,
        dataset=plan.collection.name,
        agent=agent.name,
        model=agent.model,
        agent_digest=agent.digest,
        setup=setup,
        # Trials that were kept without their job's files cannot say whether more were planned.
        finished=job.finished or not (job.result or job.unfinished),
        gated=plan.gated,
        began=lenient.instant(plan.diff_started),
        harbor_version=plan.harbor_version,
        warnings=[f"A trial is left out. {reason}" for _, reason in job.broken] + job.caveats,
        resumable=bool(job.config),
        has_job_file=bool(job.job_file.trials or job.job_file.setups),
        read_grader=partial(_grader, saved_tasks, plan.folder),
        plain_config=plain_config(plan.config, agent.config),
        secrets=plan.secrets,
    )
    if job.finished and job.unfinished:
        names = listed([folder.name for folder in job.unfinished])
        results.warnings.append(f"Trials with no result.json are left out: {names}.")
    tasks = {task.id: task for task in plan.collection.tasks}
    labels: dict[str, Mapping[str, str]] = {}
    task_folders = TaskFolders(plan.folder)
    for planned in plan.trials:
        if planned.agent_digest == agent.digest:
            trial = read_trial(planned.folder) if planned.reused else trials[planned.folder]
            trial, task = trial.as_planned(planned), tasks[planned.task_id]
            logs = read_logs(trial) if trajectories else None
            location = job.reused_tasks.get(trial.id) or lenient.mapping(trial.config.get("task"))
            if causes and task.id not in labels:
                labels[task.id] = read_labels(location, task_folders)
            results.trials.append(outcome_of(trial, task.id, logs, labels.get(task.id)))
            if logs:
                results.evidence.add(task.id, evidence_of(trial, logs, task, setup))
            results.revisions[task.id] = Revision(
                task.digest, None if task.digest else task.checksum, task.grader
            )
            saved_tasks[task.id] = SavedTask(task, location)
    return results


def outcome_of(
    trial: Trial, task_id: str, logs: TrialLogs | None, labels: Mapping[str, str] | None = None
) -> TrialOutcome:
    """Given its task's `labels`, the trial is diagnosed too."""
    failures, folder = trial.failures, str(trial.folder)
    facts = TrialFacts(trial.name, cost=trial.usage.get(COST), folder=folder)
    if labels is not None:
        facts = TrialFacts(trial.name, diagnose(trial), labels, facts.cost, folder)
    measures = {INFRA_OK: float(not failures), SECONDS: trial.time.seconds, **trial.usage}
    if trial.source_trial_id and not trial.reused:
        del measures[SECONDS]  # only the verifier's
    if logs and (tool_calls := logs.tool_call_count) is not None:
        measures |= logs.reported_usage
        measures |= {"tool_calls": tool_calls, **usage_from_trajectory(trial, logs)}
    return TrialOutcome(
        task=task_id,
        started=trial.time.start,
        rewards=counted_rewards(trial),
        measures=measures,
        link=folder,
        id=trial.id,
        exception=failures[0].type if failures else None,
        message=failures[0].message.strip() if failures else "",
        facts=facts,
        source=trial.source_trial_id,
    )


def _stated_means(job_result: Json, reward_keys: set[str]) -> dict[str, float]:
    """The means in the result of a job with one agent and one dataset."""
    groups = lenient.mapping(lenient.mapping(job_result.get("stats")).get("evals"))
    metrics = [lenient.mappings(lenient.mapping(one).get("metrics")) for one in groups.values()]
    # With several reward keys, Harbor does not say which of its metrics is the mean.
    if len(metrics) != 1 or len(reward_keys) != 1:
        return {}
    means = (lenient.amount(metric.get("mean")) for metric in metrics[0])
    return {key: mean for mean in means for key in reward_keys if mean is not None}


def _grader(saved_tasks: Mapping[str, SavedTask], job_folder: Path, task_id: str) -> str | None:
    return with_content(saved_tasks[task_id], job_folder)[0].grader
