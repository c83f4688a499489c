"""Jobs over time, and the boundaries at which the score fell."""

from collections.abc import Sequence
from itertools import pairwise

from phoenix_harbor.analysis.answers.compare import COVERAGE
from phoenix_harbor.analysis.answers.history import Break, History, Point, Series, Untested
from phoenix_harbor.analysis.changes import harness_diff
from phoenix_harbor.analysis.compare import require_metric
from phoenix_harbor.analysis.results import JobResults
from phoenix_harbor.analysis.shared_attempts import by_attempt, rewards_of
from phoenix_harbor.analysis.statistics.boundaries import POOLED_JOBS, Fall, falls_in
from phoenix_harbor.analysis.statistics.difference import Graded, coverage, mean_of_tasks, scored
from phoenix_harbor.analysis.statistics.overlap import ByAttempt, Sides
from phoenix_harbor.analysis.statistics.shift import is_worse
from phoenix_harbor.analysis.totals import totals_of

# A smoke job has at most this share of the tasks of a job near it.
_SMOKE_SHARE = 1 / 3


def history(
    series: Sequence[Sequence[JobResults]],
    metric: str,
    notes: Sequence[str] = (),
    selector: str | None = None,
) -> History:
    jobs = [job for one in series for job in one]
    require_metric(jobs, metric)
    names = _names(series)
    # Every boundary of every series is a look, and together they have one error rate.
    looks = max(1, len(jobs) - len(series))
    return History(
        metric=metric,
        selector=selector,
        series=[
            _series(name, one, metric, (len(one) - 1) / looks)
            for name, one in zip(names, series, strict=True)
        ],
        notes=[
            *notes,
            *(
                f"{job.job_name} has no reward key {metric!r}."
                for job in jobs
                if _graded_otherwise(job, metric)
            ),
        ],
    )


def _series(name: str, jobs: Sequence[JobResults], metric: str, share: float) -> Series:
    graded = [{} if _graded_otherwise(job, metric) else job.graded(metric) for job in jobs]
    sizes = [len(job.tasks) for job in jobs]
    usual = [max(sizes[max(0, i - POOLED_JOBS) : i + POOLED_JOBS + 1]) for i in range(len(jobs))]
    smoke = [size <= most * _SMOKE_SHARE for size, most in zip(sizes, usual, strict=True)]
    earlier = _predecessors(graded, smoke)
    attempts: list[ByAttempt] = []
    pairs = {i: Sides(graded[before], graded[i]) for i, before in earlier.items()}
    if any(job.borrows for job in jobs):
        attempts = [
            by_attempt(job, lambda trial: trial.rewards.get(metric)) if values else {}
            for job, values in zip(jobs, graded, strict=True)
        ]
        pairs = {i: Sides.lined_up(attempts[before], attempts[i]) for i, before in earlier.items()}
    diffs = {
        i: harness_diff(jobs[before], jobs[i], same_attempts=pairs[i].are_the_same_attempts)
        for i, before in earlier.items()
    }
    # Only repeats of one harness are pooled, and an unknown one may be any.
    changed = {
        i
        for i, diff in diffs.items()
        if diff.changes or not diff.known or jobs[earlier[i]].fingerprint != jobs[i].fingerprint
    }
    falls = _falls(graded, attempts, smoke, earlier, changed, share)
    points = []
    for i, job in enumerate(jobs):
        diff = diffs.get(i)
        points.append(
            Point(
                job=job.summary(),
                totals=totals_of(job, metric),
                coverage=mean_of_tasks(job.coverage(metric)),
                smoke=smoke[i],
                harness_changed=bool(diff and diff.changes),
                changed=[change.path for change in diff.changes] if diff else [],
                broke=i in falls,
                # In a long series, some of these are chance.
                dipped=i in earlier and i not in falls and _fell(pairs[i]),
            )
        )
    return Series(
        name=name,
        points=points,
        breaks=[
            Break(
                good=points[earlier[i]].job,
                bad=points[i].job,
                metric=COVERAGE if fall.of_coverage else metric,
                fall=fall.difference,
                broken_tasks=fall.broken,
                harness=diffs[i],
            )
            for i, fall in sorted(falls.items())
        ],
        untested=[
            Untested(points[before].job, points[i].job, why)
            for i, before in earlier.items()
            if i not in falls and (why := _why_untested(jobs[before], jobs[i], metric))
        ],
    )


def _predecessors(graded: Sequence[Graded], smoke: Sequence[bool]) -> dict[int, int]:
    """For each job, the one that it is set against. A smoke job is no yardstick for a full one."""
    earlier, last_full = {}, None
    for index in range(len(graded)):
        if index:
            earlier[index] = index - 1 if last_full is None else last_full
        if not smoke[index]:
            last_full = index
    return earlier


def _falls(
    graded: Sequence[Graded],
    attempts: Sequence[ByAttempt],
    smoke: Sequence[bool],
    earlier: dict[int, int],
    changed: set[int],
    share: float,
) -> dict[int, Fall]:
    """The full jobs form one chain. Any other pair of jobs is a chain of its own."""
    full = [index for index in range(len(graded)) if not smoke[index]]
    in_full = set(pairwise(full))
    chains = [full, *([before, i] for i, before in earlier.items() if (before, i) not in in_full)]
    falls: dict[int, Fall] = {}
    for chain in (chain for chain in chains if len(chain) > 1):
        boundaries = {place for place, index in enumerate(chain) if place and index in changed}
        its_share = share * (len(chain) - 1) / len(earlier)
        found = falls_in(
            [graded[index] for index in chain],
            boundaries,
            its_share,
            [attempts[i] for i in chain if attempts],
        )
        falls |= {chain[place]: fall for place, fall in found.items()}
    return falls


def _why_untested(before: JobResults, after: JobResults, metric: str) -> str | None:
    if not before.tasks & after.tasks:
        return "they share no task"
    sides = rewards_of(before, after, metric)
    old, new = scored(sides.before), scored(sides.after)
    if not (shared := old.keys() & new.keys()):
        return f"no task has a valid {metric} in both"
    if sides.shared:
        return None  # any fall of those attempts would show
    # The worst that could have happened: every attempt went from a pass to a failure.
    passed = coverage({task: old[task] for task in shared})
    failed = {task: [0.0] * len(new[task]) for task in shared}
    if not (is_worse(passed, failed) or is_worse(old, new)):
        return "they share too few trials for any fall to show"
    return None


def _fell(sides: Sides) -> bool:
    return is_worse(sides.before, sides.after, sides.shared)


def _graded_otherwise(job: JobResults, metric: str) -> bool:
    keys = job.reward_keys
    return bool(keys) and metric not in keys


def _names(series: Sequence[Sequence[JobResults]]) -> list[str]:
    """The agent and model, and whatever more it takes to tell two series apart."""
    last = [one[-1] for one in series]
    names = [" · ".join(filter(None, (job.agent, job.model))) for job in last]
    for details in ([job.dataset for job in last], [job.agent_digest[:12] for job in last]):
        pairs = list(zip(names, details, strict=True))
        names = [
            f"{name} · {detail}" if any(n == name and d != detail for n, d in pairs) else name
            for name, detail in pairs
        ]
    return names
