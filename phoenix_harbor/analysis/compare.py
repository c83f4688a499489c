"""Is B worse than A?"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from phoenix_harbor.analysis.answers.compare import (
    COVERAGE,
    Attempts,
    Comparison,
    TaskChange,
)
from phoenix_harbor.analysis.answers.totals import Totals
from phoenix_harbor.analysis.changes import HarnessDiff, harness_diff, unsteady_parts
from phoenix_harbor.analysis.contrast import Candidate, contrasts
from phoenix_harbor.analysis.results import (
    COST,
    MEASURES,
    SECONDS,
    Inspect,
    JobResults,
    TrialOutcome,
    borrowed_attempts,
    listed,
)
from phoenix_harbor.analysis.shared_attempts import judge_exactly, rewards_of, sides_of
from phoenix_harbor.analysis.statistics.difference import (
    Difference,
    Graded,
    mean,
    scored,
)
from phoenix_harbor.analysis.statistics.other_tasks import on_other_tasks
from phoenix_harbor.analysis.statistics.overlap import Sides
from phoenix_harbor.analysis.statistics.paired import outlook
from phoenix_harbor.analysis.totals import totals_of
from phoenix_harbor.analysis.verdict import judge, unless_not_run
from phoenix_harbor.errors import BadInput
from phoenix_harbor.mapping.rewards import INFRA_OK, VERIFIER_PREFIX

# Means that differ by less look the same in a report.
_VISIBLE = 0.0005
_CONTRASTS = 3


def compare(
    a: JobResults, b: JobResults, metric: str, margin: float, inspect: Inspect | None = None
) -> Comparison:
    require_comparable(a, b, metric)
    sides = rewards_of(a, b, metric)
    old, new = sides.before, sides.after
    totals = totals_of(a, metric), totals_of(b, metric)
    same_attempts = sides.are_the_same_attempts
    judged = judge_exactly(sides) if same_attempts else judge(old, new, margin, sides.shared)
    found = unless_not_run(judged, *totals)
    score = found.shift.score if found.shift else None
    broken = set(found.shift.broken if found.shift else ())
    diff = harness_diff(a, b, same_attempts=same_attempts)
    rows = [TaskChange(t, _attempts(old[t]), _attempts(new[t])) for t in sorted(old.keys() & new)]
    in_a, in_b = _by_task(a), _by_task(b)

    def with_links(chosen: Iterable[TaskChange]) -> list[TaskChange]:
        return [_with_links(row, in_a[row.task], in_b[row.task], metric) for row in chosen]

    flipped = _flipped(rows)
    worst_first = sorted(flipped, key=lambda row: row.task not in broken)
    # Attempts that were only graded again did nothing differently.
    rerun = (row for row in worst_first if not sides.is_exact(row.task))
    pairs = (_best_and_worst(in_a[r.task], in_b[r.task], r, metric) for r in rerun)
    shown = list(islice(filter(None, pairs), _CONTRASTS))
    return Comparison(
        verdict=found.verdict,
        reason=found.reason,
        metric=metric,
        margin=margin,
        score=score,
        on_other_tasks=on_other_tasks(scored(old), scored(new)),
        outlook=outlook(score, margin) if score and found.needs_more_trials else None,
        a=a.summary(),
        b=b.summary(),
        totals_a=totals[0],
        totals_b=totals[1],
        harness=diff,
        tasks=rows,
        broken=with_links(row for row in rows if row.task in broken),
        flaky=sorted(_flaky(old, new) - broken),
        flipped=with_links(flipped),
        contrasts=contrasts(shown, inspect) if inspect else [],
        counter_metrics=_counter_metrics(a, b, metric, found.coverage),
        notes=[*_harbor_notes(totals, score), *_notes(a, b, sides, metric, score, diff)],
    )


def require_comparable(a: JobResults, b: JobResults, metric: str) -> None:
    if not a.tasks & b.tasks:
        raise BadInput(
            "These jobs have no task in common, and results are paired by task. "
            f"{a.job_name} has {listed(a.tasks)}; {b.job_name} has {listed(b.tasks)}. "
            "Run both on the same tasks (Harbor's -i chooses them)."
        )
    require_metric([a, b], metric)
    for one in (a, b):
        # A job with no reward at all has crashed, which is a result.
        if one.reward_keys:
            require_metric([one], metric)


def require_metric(results: Sequence[JobResults], metric: str) -> None:
    keys = {key for one in results for key in one.reward_keys}
    if metric not in keys:
        jobs = listed({one.job_name for one in results})
        if not keys and (raised := totals_of(results[-1], metric).exceptions):
            raise BadInput(
                f"No trial of {jobs} was graded, so --metric has no key to choose. "
                f"{raised[0].trials} trial(s) of {results[-1].job_name} raised {raised[0].type}."
            )
        way_out = (
            f"Choose a key with --metric: {', '.join(sorted(keys))}."
            if keys
            else "None was graded, so --metric has no key to choose. See the trials' errors."
        )
        raise BadInput(f"No trial of {jobs} has the reward key {metric!r}. {way_out}")


def _attempts(rewards: Sequence[float | None]) -> Attempts:
    values = [value for value in rewards if value is not None]
    return Attempts(
        mean=mean(values) if values else None,
        passed=values.count(1) if {*values} <= {0, 1} else None,
        scored=len(values),
        unscored=len(rewards) - len(values),
    )


def _flaky(old: Graded, new: Graded) -> set[str]:
    """The tasks whose attempts within one job lie half of the scale apart, or more."""
    sides = [scored({task: side[task] for task in old.keys() & new.keys()}) for side in (old, new)]
    half = _half_scale([value for side in sides for values in side.values() for value in values])
    return {task for side in sides for task, v in side.items() if max(v) - min(v) >= half}


def _flipped(rows: list[TaskChange]) -> list[TaskChange]:
    """Tasks that moved by half of the scale or more, or gained or lost every reward."""
    half = _half_scale([s.mean for row in rows for s in (row.a, row.b) if s.mean is not None])

    def movement(row: TaskChange) -> float:
        if row.a.mean is None or row.b.mean is None:
            return half * ((row.a.mean is None) - (row.b.mean is None)) * 2
        return row.b.mean - row.a.mean

    return sorted((row for row in rows if abs(movement(row)) >= half), key=movement)


def _half_scale(values: Sequence[float]) -> float:
    return max([1, *values]) / 2 - min([0, *values]) / 2


def _by_task(job: JobResults) -> dict[str, list[TrialOutcome]]:
    trials = defaultdict(list)
    for trial in job.trials:
        trials[trial.task].append(trial)
    return trials


def _with_links(
    row: TaskChange, old: list[TrialOutcome], new: list[TrialOutcome], metric: str
) -> TaskChange:
    """For a task that fell, A's best trial comes first and B's worst. For a rise, the reverse."""

    def links(trials: list[TrialOutcome], best_first: bool) -> tuple[str, ...]:
        ranked = sorted(trials, key=lambda t: _rank(t.rewards.get(metric)), reverse=best_first)
        return tuple(trial.link for trial in ranked if trial.link)

    fell = _rank(row.b.mean) < _rank(row.a.mean)
    return TaskChange(
        row.task, replace(row.a, links=links(old, fell)), replace(row.b, links=links(new, not fell))
    )


def _best_and_worst(
    old: list[TrialOutcome], new: list[TrialOutcome], row: TaskChange, metric: str
) -> tuple[Candidate, Candidate] | None:
    """The best trial of the job that did better, and the other's worst that has a reward."""
    if row.a.mean is None or row.b.mean is None:
        return None

    def ranked(side: str, trials: list[TrialOutcome]) -> list[Candidate]:
        graded = (trial for trial in trials if trial.rewards.get(metric) is not None)
        order = sorted(graded, key=lambda t: (_rank(t.rewards[metric]), t.started, t.id))
        return [Candidate(side, trial) for trial in order]

    a, b = ranked("A", old), ranked("B", new)
    return (a[-1], b[0]) if row.b.mean < row.a.mean else (b[-1], a[0])


def _rank(score: float | None) -> float:
    return -math.inf if score is None else score


def _counter_metrics(
    a: JobResults, b: JobResults, metric: str, coverage: Difference | None
) -> dict[str, Difference]:
    def measured(name: str) -> Sides:
        return sides_of(a, b, lambda trial: trial.measures.get(name))

    found = {COVERAGE: coverage, INFRA_OK: measured(INFRA_OK).difference()}
    for name in (*MEASURES, SECONDS):
        found[name] = measured(name).difference(least_scale=0)
    keys = a.reward_keys | b.reward_keys
    for key in sorted(keys - {metric}):
        name = key
        while name in found or (name != key and name in keys):
            name = VERIFIER_PREFIX + name
        found[name] = rewards_of(a, b, key).difference()
    return {name: difference for name, difference in found.items() if difference}


def _harbor_notes(totals: Sequence[Totals], score: Difference | None) -> Iterator[str]:
    ours = (score.before, score.after) if score else (job.score for job in totals)
    for side, job, shown in zip("AB", totals, ours, strict=True):
        harbors, own = job.harbor_score, job.score
        if harbors is None or own is None or shown is None or abs(harbors - shown) < _VISIBLE:
            continue
        reasons = []
        if abs(harbors - own) >= _VISIBLE:
            reasons.append(_why_harbor_differs(job))
        if abs(own - shown) >= _VISIBLE:
            reasons.append("Only the tasks that have a score in both jobs count here.")
        yield f"Harbor's own mean for {side} is {harbors:.3f}, not {shown:.3f}. {' '.join(reasons)}"


def _why_harbor_differs(job: Totals) -> str:
    if job.reused:
        return f"Harbor leaves out the {job.reused} trial(s) that this diff reuses."
    if job.unscored_as_zero:
        return (
            f"Before 0.26, Harbor counts an unscored trial as 0, and {job.unscored} of "
            f"{job.trials} are unscored. Here they count in reward coverage only."
        )
    if job.uneven:
        return "Harbor weighs each trial alike, and here each task weighs the same."
    return (
        "That figure is from the job's result.json, and its trials' own files do not bear it out."
    )


def _notes(
    a: JobResults,
    b: JobResults,
    sides: Sides,
    metric: str,
    score: Difference | None,
    diff: HarnessDiff,
) -> Iterator[str]:
    if sides.shared and not sides.are_the_same_attempts:
        yield (
            f"{sum(sides.shared.values())} attempt(s) are in both A and B. Their part of the "
            "difference is exact, and only the other attempts add noise."
        )
    elif not sides.shared and (
        shared := {t.id for t in a.trials} & {t.id for t in b.trials} - {""}
    ):
        yield f"{len(shared)} trial(s) are in both A and B, which makes them look alike."
    common = a.tasks & b.tasks
    if (unscored := len(common) - (score.tasks if score else 0)) > 0:
        yield f"{unscored} task(s) lack a valid {metric} in A or B. They count in coverage only."
    for side, one in (("A", a), ("B", b)):
        yield from (f"{side}: {warning}" for warning in one.warnings)
        if names := one.summary().pooled:
            yield f"{side} pools {len(names)} jobs: {listed(names)}."
        if borrowed := borrowed_attempts(one):
            yield f"{side} {borrowed}. Another job spent their tokens and cost."
        if one.mixed:
            yield f"The jobs of {side} differ in {listed([change.path for change in one.mixed])}."
        if only := one.tasks - common:
            yield f"Only {side} ran {listed(only)}, so {len(only)} task(s) are left out."
        if not one.finished:
            yield f"{side} is unfinished. Quick trials end first, so its results may be biased."
        if not one.setup:
            yield f"The harness of {side} is unknown: its experiment has no fingerprint."
        for part in unsteady_parts(one):
            yield f"The trials of {side} disagree on agent.{part}, so it is compared task by task."
    costs = [sum(COST in trial.measures for trial in job.trials) for job in (a, b)]
    if any(costs) and costs != [len(a.trials), len(b.trials)]:
        yield (
            f"{costs[0]} of A's {len(a.trials)} trials have a cost, and {costs[1]} of B's "
            f"{len(b.trials)}. The others are left out of the cost, not counted as 0."
        )
    if a.setup and b.setup and not diff.known:
        yield "A newer phoenix-harbor recorded a harness, so the harnesses are not compared."
    if diff.edited_tasks:
        yield f"These tasks were edited, though not their graders: {listed(diff.edited_tasks)}."
