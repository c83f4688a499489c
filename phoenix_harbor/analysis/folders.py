"""Job folders and config files as evaluations."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from phoenix_harbor import loose
from phoenix_harbor.analysis.evaluation import Evaluation
from phoenix_harbor.credentials import secrets_in
from phoenix_harbor.fingerprint.config import plain_config
from phoenix_harbor.fingerprint.sightings import sighting_of
from phoenix_harbor.mapping.scores import scores_of
from phoenix_harbor.mapping.stamps import run_stamp
from phoenix_harbor.masking import Masker
from phoenix_harbor.records import Agent, Plan, Trial
from phoenix_harbor.settings import Settings
from phoenix_harbor.source.config_file import configured_agents
from phoenix_harbor.source.discovery import FoundJob
from phoenix_harbor.source.folder import JobFolder
from phoenix_harbor.source.glance import glance_at
from phoenix_harbor.source.saved_tasks import SavedTask, with_content


class _Unmasked(Masker):
    """Nothing leaves from here: a report is masked as a whole."""

    def __call__[T](self, value: T) -> T:
        return value


def read_job(found: FoundJob, options: Mapping[str, Any]) -> list[Evaluation]:
    """One for each dataset and agent."""
    job = JobFolder(found)
    trials: dict[Path, Trial] = {}

    def keep(trial: Trial) -> bool:
        trials[trial.folder] = trial
        return True

    plans = job.plans(Settings.load(options, job.memo.options), keep, read_tasks=False)
    return [_evaluation(job, plan, agent, trials) for plan in plans for agent in plan.agents]


def read_config(path: Path, options: Mapping[str, Any]) -> list[Evaluation]:
    """With no attempts, and with its files as they are today."""
    return [
        Evaluation(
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
        for agent, setup in configured_agents(path, Settings.load(options).harness_files)
    ]


def _evaluation(
    job: JobFolder, plan: Plan, agent: Agent, trials: Mapping[Path, Trial]
) -> Evaluation:
    setup = plan.setups[agent.digest]
    saved_tasks: dict[str, SavedTask] = {}
    evaluation = Evaluation(
        source=str(plan.folder),
        job_id=plan.job_id,
        job_name=plan.job_name,
        dataset=plan.collection.name,
        agent=agent.name,
        model=agent.model,
        agent_digest=agent.digest,
        setup=setup,
        # Trials that were kept without their job's files cannot say whether more were planned.
        finished=(job.finished or not job.result) and not job.unfinished,
        warnings=[f"A trial is left out. {reason}" for _, reason in job.broken],
        read_grader=partial(_grader, saved_tasks, plan.folder),
        plain_config=plain_config(plan.config, agent.config),
        secrets=plan.secrets,
    )
    tasks, unmasked = {task.id: task for task in plan.collection.tasks}, _Unmasked()
    for slot in plan.slots:
        if slot.agent_digest == agent.digest:
            trial, task = trials[slot.folder], tasks[slot.task_id]
            glance = glance_at(trial)
            logs, counted = glance.logs, {"tool_calls": glance.tool_calls}
            sighting = sighting_of(trial, logs)
            evaluation.sightings.add(task.id, sighting)
            stamp = run_stamp(setup.fingerprint, task, sighting, with_text=False)
            scores = scores_of(trial, task, logs, unmasked, usage_scores=False, stamp=stamp)
            evaluation.add(task.id, scores, trial.time, str(trial.folder), counted)
            saved_tasks[task.id] = SavedTask(task, loose.mapping(trial.config.get("task")))
    return evaluation


def _grader(saved_tasks: Mapping[str, SavedTask], job_folder: Path, task_id: str) -> str | None:
    return with_content(saved_tasks[task_id], job_folder)[0].grader
