"""Puts results together: the passes or shards of one side, and two spellings of one task."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os.path import commonpath
from pathlib import Path

from phoenix_harbor.analysis.changes import harness_diff
from phoenix_harbor.analysis.results import JobResults, TrialOutcome, latest_gradings
from phoenix_harbor.fingerprint.job_evidence import JobEvidence
from phoenix_harbor.model.digests import digest
from phoenix_harbor.phoenix.links import joined_link


def distinct(results: Iterable[JobResults]) -> list[JobResults]:
    """Without copies, whose trials would count twice. Of two copies, the fuller one stays.

    A merged experiment is a copy of each job that went into it.
    """
    results = list(results)
    key = _trial_key(results)
    seen: set[tuple[str, str]] = set()
    kept = set()
    for one in sorted(results, key=lambda one: -len(one.trials)):
        trials = {key(one, trial) for trial in one.trials}
        if not trials or not trials <= seen:
            kept.add(id(one))
        seen |= trials
    return [one for one in results if id(one) in kept]


def _trial_key(
    results: Sequence[JobResults],
) -> Callable[[JobResults, TrialOutcome], tuple[str, str]]:
    """What two copies of a trial have in common."""
    merged = {trial.id for one in results if one.merged for trial in one.trials}
    return lambda job, t: ("" if t.id in merged and not t.reused else job.job_id, t.id)


def pooled(results: Sequence[JobResults]) -> JobResults:
    """One agent's jobs, or one job's datasets, as a single job. It has the newest one's harness."""
    if len(results) == 1:
        return results[0]
    parts = with_same_task_names(_namesakes_apart(sorted(results, key=JobResults.order)))
    jobs = list({one.job_id: one for one in parts}.values())
    newest, source = parts[-1], _common_source(parts)
    evidence, seen = JobEvidence(), set[tuple[str, str]]()
    trials, key = [], _trial_key(parts)
    for one in parts:
        evidence.merge(one.evidence, {})
        trials += [trial for trial in one.trials if key(one, trial) not in seen]
        seen.update(key(one, trial) for trial in one.trials)
    owners = {task: one for one in parts for task in one.revisions}
    mixed = {c.keys: c for one in jobs[:-1] for c in harness_diff(one, newest).changes}
    return replace(
        newest,
        source=source,
        link=_common_link(parts),
        job_id=newest.job_id if len(jobs) == 1 else digest(sorted(one.job_id for one in jobs)),
        job_name=_name(jobs, source),
        dataset=" + ".join(sorted({one.dataset for one in parts})),
        finished=all(one.finished for one in parts),
        merged=any(one.merged for one in parts),
        began=parts[0].started,
        trials=latest_gradings(trials),
        evidence=evidence,
        revisions={task: one.revisions[task] for task, one in owners.items()},
        warnings=list(dict.fromkeys(warning for one in parts for warning in one.warnings)),
        read_grader=lambda task: _grader(owners[task], task),
        secrets=frozenset().union(*(one.secrets for one in parts)),
        parts=parts,
        mixed=list(mixed.values()),
    )


def with_same_task_names(jobs: Sequence[JobResults]) -> list[JobResults]:
    """`org/task` and `task` become one, spelled as the last job does, where nothing else fits."""
    tasks_of = [job.tasks for job in jobs]
    names = _respellings(tasks_of)
    return [
        renamed(job, names) if tasks & names.keys() else job
        for job, tasks in zip(jobs, tasks_of, strict=True)
    ]


def spelled_as(job: JobResults, tasks: set[str]) -> JobResults:
    """Likewise, for the tasks of a job that is yet to run."""
    return renamed(job, _respellings([job.tasks, tasks]))


def _respellings(tasks_of: Sequence[set[str]]) -> dict[str, str]:
    spellings: dict[str, dict[str, int]] = defaultdict(dict)  # with the last job that uses each
    for index, tasks in enumerate(tasks_of):
        for task in tasks:
            spellings[task.rpartition("/")[2]][task] = index
    names = {}
    for bare, uses in spellings.items():
        if len(uses) == 2 and bare in uses and not any(uses.keys() <= t for t in tasks_of):
            earlier, later = sorted(uses, key=uses.__getitem__)
            names[earlier] = later
    return names


def _namesakes_apart(parts: Sequence[JobResults]) -> list[JobResults]:
    """Two sources of one job can each have a task of some name. Those become `source/task`."""
    uses = Counter((one.job_id, task) for one in parts for task in one.tasks)
    shared = {task for (_, task), count in uses.items() if count > 1}
    if not shared or len({one.dataset for one in parts}) == 1:
        return list(parts)
    return [renamed(one, {task: f"{one.dataset}/{task}" for task in shared}) for one in parts]


def renamed(job: JobResults, names: Mapping[str, str]) -> JobResults:
    evidence = JobEvidence()
    evidence.merge(job.evidence, names)
    old_names = {names.get(task, task): task for task in job.revisions}
    return replace(
        job,
        trials=[trial._replace(task=names.get(trial.task, trial.task)) for trial in job.trials],
        evidence=evidence,
        revisions={new: job.revisions[old] for new, old in old_names.items()},
        read_grader=lambda task: _grader(job, old_names[task]),
    )


def _grader(job: JobResults, task: str) -> str | None:
    read: Callable[[str], str | None] | None = job.read_grader
    return read(task) if read else None


def _common_link(parts: Sequence[JobResults]) -> str | None:
    """Phoenix refuses a page with experiments of several datasets, so it has the first's alone."""
    links = list(dict.fromkeys(one.link or "" for one in parts))
    page = links[0].partition("?")[0]
    return joined_link([link for link in links if not link or link.startswith(page)])


def _common_source(parts: Sequence[JobResults]) -> str:
    sources = list(dict.fromkeys(one.source for one in parts))
    return joined_link(sources) or commonpath(sources) or "."


def _name(jobs: Sequence[JobResults], source: str) -> str:
    names = list(dict.fromkeys(one.job_name for one in jobs))
    if len(jobs) == 1:
        return names[0]
    name = names[0] if joined_link([source]) else Path(source).resolve().name
    return f"{name} ({len(jobs)} jobs)"
