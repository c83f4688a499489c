"""The verdict on two jobs' scores, and the reason for it in words."""

from collections.abc import Mapping
from dataclasses import dataclass

from phoenix_harbor.analysis.answers.compare import Verdict
from phoenix_harbor.analysis.answers.totals import Totals
from phoenix_harbor.analysis.statistics.difference import (
    COVERAGE_ALPHA,
    Difference,
    Graded,
    coverage,
)
from phoenix_harbor.analysis.statistics.overlap import Sides
from phoenix_harbor.analysis.statistics.shift import Shift, shift_between


@dataclass(frozen=True, slots=True)
class Judgement:
    """A verdict, its reason, and the tests that it rests on."""

    verdict: Verdict
    reason: str
    shift: Shift | None  # None: no task has a score in both jobs
    coverage: Difference | None
    needs_more_trials: bool = False  # it is inconclusive for that reason alone


def judge(
    before: Graded, after: Graded, margin: float, shared: Mapping[str, int] | None = None
) -> Judgement:
    """`shared` is as in `Sides`."""
    sides = Sides(before, after, shared or {})
    shift, covered = shift_between(sides), sides.mapped(coverage).difference()

    def because(verdict: Verdict, reason: str) -> Judgement:
        return Judgement(verdict, reason, shift, covered)

    if covered and covered.fell(COVERAGE_ALPHA):
        also = " So did the score." if shift and shift.fell else ""
        return because(
            Verdict.REGRESSION,
            f"Reward coverage fell from {covered.before:.0%} to {covered.after:.0%}, "
            f"by more than noise.{also}",
        )
    if shift is None:
        return because(Verdict.INCONCLUSIVE, "No task has a score in both jobs.")
    score, size = shift.score, f"{abs(shift.score.delta):.3g}"
    broke = f"{len(shift.broken)} task{'s' * (len(shift.broken) > 1)} broke" if shift.broken else ""
    if (counted := shift.with_unscored) and (score.delta > 0 or score.low < -margin):
        way, side = ("lower", "A") if score.delta < 0 else ("higher", "B")
        return because(
            Verdict.INCONCLUSIVE,
            f"B is {way} by {size}, but {side} has more unscored trials, and those are left out. "
            f"With them as failures, the score goes from {counted.before:.3f} to "
            f"{counted.after:.3f}.",
        )
    if shift.fell and not score.fell():
        return because(Verdict.REGRESSION, f"{broke}, and the score fell by {size}.")
    also = f" {broke}." if broke else ""
    if shift.fell or shift.rose:
        verdict, way = (Verdict.REGRESSION, "fell") if shift.fell else (Verdict.IMPROVEMENT, "rose")
        return because(verdict, f"The score {way} by {size}, which is more than noise.{also}")
    if score.low >= -margin:
        reason = f"The interval rules out a drop larger than {margin:g}.{also}"
        return because(Verdict.NO_CHANGE, reason)
    reason = f"The interval holds both zero and a drop larger than {margin:g}.{also}"
    return Judgement(Verdict.INCONCLUSIVE, reason, shift, covered, needs_more_trials=True)


def unless_not_run(found: Judgement, a: Totals, b: Totals) -> Judgement:
    """A job whose trials never really ran is no evidence of a good harness, or of a bad one."""
    if not (a.not_run or b.not_run):
        return found
    verdict = Verdict.INCONCLUSIVE
    # One crashed trial can be chance.
    if found.verdict is Verdict.REGRESSION or b.trials_not_run == b.trials > 1:
        verdict = Verdict.REGRESSION
    reasons = [_not_run(side, job) for side, job in (("B", b), ("A", a)) if job.not_run]
    if found.verdict is verdict:
        reasons.append(found.reason)
    return Judgement(verdict, " ".join(reasons), found.shift, found.coverage)


def _not_run(side: str, job: Totals) -> str:
    who = side if job.trials_not_run == job.trials else f"Most of {side}"
    commonest = job.not_run[0]
    return f"{who} did not run: {commonest.trials} of {job.trials} trials raised {commonest.type}."
