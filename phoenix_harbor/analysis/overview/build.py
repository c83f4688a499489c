"""Puts the report's answers together."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from phoenix_harbor.analysis.answers.overview import Overview, TaskRow, TaskStatus
from phoenix_harbor.analysis.contrast import Candidate, contrasts
from phoenix_harbor.analysis.overview import failures, tasks
from phoenix_harbor.analysis.overview.entrants import Entrant, count_causes, entrants_of
from phoenix_harbor.analysis.overview.leaderboard import leaderboard, shared_k
from phoenix_harbor.analysis.overview.reruns import reruns
from phoenix_harbor.analysis.overview.trial_table import trial_table
from phoenix_harbor.analysis.results import Inspect, JobResults, borrowed_attempts, listed
from phoenix_harbor.errors import BadInput
from phoenix_harbor.mapping.rewards import REWARD

_CONTRASTS = 5


def overview(
    sources: Sequence[Sequence[JobResults]],
    inspect: Inspect,
    *,
    metric: str | None,
    selector: str | None,
    shown_tasks: Sequence[str],
    with_trials: bool,
) -> Overview:
    """`shown_tasks` are those to show side by side. With none, it picks a few."""
    entrants = entrants_of(sources, selector)
    metric = _metric(entrants, metric)
    labels = _labels(entrants)
    board = leaderboard(entrants, metric, labels)
    entrants, entries = [one for one, _ in board], [entry for _, entry in board]
    by_task = tasks.attempts_by_task(entrants)
    trials = [
        Candidate(name, trial)
        for attempts in by_task.values()
        for (name, _), own in zip(entrants, attempts, strict=True)
        for trial in own
    ]
    groups, rows = failures.grouped(trials), tasks.task_rows(by_task, labels, entrants)
    inspected, skipped = failures.to_inspect(groups)
    read = failures.flags_shown(inspected, inspect)
    shown_jobs = {part.job_id for _, job in entrants for part in job.parts or [job]}
    return Overview(
        metric=metric,
        entries=entries,
        k=shared_k(entries),
        causes=count_causes(one.trial for one in trials),
        groups=list(map(failures.failure_group, groups)),
        flagged=[one for one in read if one.flags],
        trajectories_read=len(read),
        trajectories_skipped=skipped,
        reruns=reruns(one for results in sources for one in results if one.job_id in shown_jobs),
        tasks=rows,
        contrasts=contrasts(_pairs(rows, by_task, entrants, shown_tasks), inspect),
        notes=list(dict.fromkeys(_notes(entrants, metric))),
        trials=trial_table(trials, entrants, metric, read) if with_trials else None,
    )


def _metric(entrants: Sequence[Entrant], asked: str | None) -> str:
    """By default `reward`, or else the key that most trials have. A step's keys come last."""
    keys = Counter(key for _, job in entrants for trial in job.trials for key in trial.rewards)
    commonest = min(keys, key=lambda key: ("." in key, -keys[key], key), default=REWARD)
    metric = asked or (REWARD if REWARD in keys else commonest)
    if keys and metric not in keys:
        raise BadInput(f"No trial has the reward {metric!r}. Give --metric one of: {listed(keys)}.")
    return metric


def _labels(entrants: Sequence[Entrant]) -> dict[str, dict[str, str]]:
    """By task, as the latest job that knows them has them."""
    known: dict[str, Mapping[str, str]] = {}
    for job in sorted((job for _, job in entrants), key=JobResults.order):
        known |= {t.task: t.facts.labels or known.get(t.task, {}) for t in job.trials}
    return {task: dict(labels) for task, labels in known.items()}


def _pairs(
    rows: Sequence[TaskRow],
    by_task: dict[str, tasks.Attempts],
    entrants: Sequence[Entrant],
    asked: Sequence[str],
) -> list[tuple[Candidate, Candidate]]:
    flipped = [row.task for row in rows if row.status in (TaskStatus.FLAKY, TaskStatus.SPLIT)]
    pairs = []
    for task in dict.fromkeys(asked) or flipped[:_CONTRASTS]:
        if not (pair := tasks.flipped_pair(by_task[task], entrants) if task in by_task else None):
            raise BadInput(
                f"No task {task!r} has both a passing trial and one that the agent failed. "
                f"Give --task one of: {listed(flipped)}."
            )
        pairs.append(pair)
    return pairs


def _notes(entrants: Sequence[Entrant], metric: str) -> Iterator[str]:
    if metric != REWARD:
        yield f"The score is the reward key {metric!r}. --metric chooses the key."
    for name, job in entrants:
        harnesses = {part.setup.fingerprint for part in job.parts if part.setup}
        if len(harnesses) > 1:
            yield (
                f"{name} pools jobs with {len(harnesses)} different configurations. "
                "To rank them apart, give each job as an argument of its own."
            )
        if len({part.job_id for part in job.parts}) < 2 and (borrowed := borrowed_attempts(job)):
            yield f"{name} {borrowed}. Its cost includes what another job spent on them."
        yield from (f"{job.job_name}: {warning}" for warning in job.warnings)
