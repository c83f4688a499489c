"""Whether the score moved between two jobs. `compare`, `history` and `bisect` all ask this."""

from collections.abc import Mapping
from dataclasses import dataclass

from phoenix_harbor.analysis.statistics.difference import (
    ALPHA,
    BROKEN_ALPHA,
    Difference,
    Graded,
    scored,
)
from phoenix_harbor.analysis.statistics.overlap import Sides


@dataclass(frozen=True, slots=True, kw_only=True)
class Shift:
    """How the score moved, and whether that is beyond noise."""

    score: Difference  # unscored attempts are left out
    broken: list[str]
    fell: bool
    rose: bool
    # Set where the score moved only because one job's unscored attempts are left out.
    with_unscored: Difference | None = None


def shift_between(sides: Sides, share: float = 1) -> Shift | None:
    """None if no task has a score in both. `share` is this look's part of the error rate."""
    before, after, score = sides.before, sides.after, sides.difference()
    if score is None:
        return None
    broken = sides.broken(BROKEN_ALPHA * share)
    fell = score.fell(ALPHA * share) or (bool(broken) and score.delta < 0)
    rose = score.rose(ALPHA * share)
    tasks = [task for task in before.keys() & after.keys() if before[task] and after[task]]
    lost_before, lost_after = (
        sum(side[task].count(None) / len(side[task]) for task in tasks) for side in (before, after)
    )
    # The job that looks better may only have crashed where the other one failed.
    if (score.delta < 0 and lost_before > lost_after) or (rose and lost_after > lost_before):
        worst = min(0, *(min(v) for side in (before, after) for v in scored(side).values()))
        filled = shift_between(sides.mapped(lambda graded: _filled(graded, worst)), share)
        assert filled
        holds = filled.rose if rose else filled.fell if fell else filled.score.delta < 0
        if not holds:
            broken = [task for task in broken if task in filled.broken]
            return Shift(
                score=score, broken=broken, fell=False, rose=False, with_unscored=filled.score
            )
    return Shift(score=score, broken=broken, fell=fell, rose=rose)


def is_worse(before: Graded, after: Graded, shared: Mapping[str, int] | None = None) -> bool:
    found = shift_between(Sides(before, after, shared or {}))
    return found is not None and found.fell


def _filled(graded: Graded, worst: float) -> Graded:
    return {task: [worst if v is None else v for v in values] for task, values in graded.items()}
