"""Sorts jobs into the series that `history` draws: one for each agent and model, on one suite."""

from collections import defaultdict
from collections.abc import Sequence

from phoenix_harbor.analysis.pooling import distinct, pooled, with_same_task_names
from phoenix_harbor.analysis.results import JobResults
from phoenix_harbor.analysis.selection import by_agent, is_selected
from phoenix_harbor.errors import BadInput


def series_of(
    results: Sequence[JobResults], selector: str | None, *, allow_unfinished: bool
) -> tuple[list[list[JobResults]], list[str]]:
    """Each series oldest first, and why any job is left out."""
    selected = [one for one in results if one.trials and is_selected(one, selector)]
    if results and selector and not selected:
        names = ", ".join(sorted({one.agent for one in results}))
        raise BadInput(
            f"No job has an agent that {selector!r} names. Give --agent one of: {names}."
        )
    unfinished = {
        one.job_name for one in distinct(selected) if not (one.finished or allow_unfinished)
    }
    notes = [
        f"{name} is unfinished, and left out. --allow-unfinished takes it in."
        for name in sorted(unfinished)
    ]
    usable = distinct(one for one in selected if one.finished or allow_unfinished)
    if not usable:
        raise BadInput(" ".join(["There is no finished Harbor job to show.", *notes[:1]]))
    series = [suite for group in by_agent(usable) for suite in _by_suite(_whole_jobs(group))]
    return sorted(
        series, key=lambda jobs: (jobs[0].order(), jobs[0].agent, jobs[0].model or "")
    ), notes


def _whole_jobs(results: Sequence[JobResults]) -> list[JobResults]:
    """A job's datasets are pooled."""
    by_job = defaultdict(list)
    for one in results:
        by_job[one.job_id].append(one)
    return with_same_task_names(sorted(map(pooled, by_job.values()), key=JobResults.order))


def _by_suite(jobs: Sequence[JobResults]) -> list[list[JobResults]]:
    """Jobs belong together if they share a dataset or a task, directly or through another job."""
    suites: list[tuple[set[tuple[str, str]], list[JobResults]]] = []
    for job in jobs:
        marks, members = {("dataset", job.dataset), *(("task", t) for t in job.tasks)}, [job]
        for suite in [suite for suite in suites if not marks.isdisjoint(suite[0])]:
            suites = [other for other in suites if other is not suite]
            marks, members = suite[0] | marks, suite[1] + members
        suites.append((marks, members))
    return [sorted(members, key=JobResults.order) for _, members in suites]
