"""Attempts that two jobs both hold, after a regrade, a diff or a merge."""

from collections import defaultdict
from collections.abc import Callable

from phoenix_harbor.analysis.answers.compare import Verdict
from phoenix_harbor.analysis.results import JobResults, TrialOutcome
from phoenix_harbor.analysis.statistics.difference import BROKEN_ALPHA, coverage
from phoenix_harbor.analysis.statistics.overlap import ByAttempt, Sides
from phoenix_harbor.analysis.statistics.shift import Shift
from phoenix_harbor.analysis.verdict import Judgement

type _Read = Callable[[TrialOutcome], float | None]

_EXACT = "The attempts are the same, so the difference is exact."


def sides_of(a: JobResults, b: JobResults, read: _Read) -> Sides:
    if a.borrows or b.borrows:
        return Sides.lined_up(by_attempt(a, read), by_attempt(b, read))
    return Sides(a.values(read), b.values(read))


def rewards_of(a: JobResults, b: JobResults, metric: str) -> Sides:
    return sides_of(a, b, lambda trial: trial.rewards.get(metric))


def by_attempt(job: JobResults, read: _Read) -> ByAttempt:
    by_task: dict[str, dict[str, float | None]] = defaultdict(dict)
    for trial in job.trials:
        attempts = by_task[trial.task]
        # A regrade of both a job and its regrade has each attempt twice.
        attempts[trial.id if trial.attempt in attempts else trial.attempt] = read(trial)
    return dict(by_task)


def judge_exactly(sides: Sides) -> Judgement:
    covered = sides.mapped(coverage).difference()
    score, shift = sides.difference(), None
    if score:
        broken = sides.broken(BROKEN_ALPHA)
        shift = Shift(score=score, broken=broken, fell=score.fell(), rose=score.rose())
    if covered and covered.fell():
        verdict = Verdict.REGRESSION
        reason = f"Reward coverage fell from {covered.before:.0%} to {covered.after:.0%}."
    elif score is None:
        return Judgement(Verdict.INCONCLUSIVE, "No task has a score in both jobs.", None, covered)
    elif score.fell():
        verdict, reason = Verdict.REGRESSION, f"B's grading is lower by {-score.delta:.3g}."
    elif score.rose():
        verdict, reason = Verdict.IMPROVEMENT, f"B's grading is higher by {score.delta:.3g}."
    else:
        verdict, reason = Verdict.NO_CHANGE, "Both gradings give the same score."
    return Judgement(verdict, f"{reason} {_EXACT}", shift, covered)
