"""Where a sequence of jobs fell, with the error rate shared among the places that are tested."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from phoenix_harbor.analysis.statistics.difference import (
    COVERAGE_ALPHA,
    Difference,
    Graded,
    coverage,
    scored,
)
from phoenix_harbor.analysis.statistics.overlap import ByAttempt, Sides
from phoenix_harbor.analysis.statistics.shift import shift_between

POOLED_JOBS = 5
# A place where the harness changed is likelier to be a real one, so it gets more of the rate.
_WEIGHT_OF_A_CHANGE = 5


@dataclass(frozen=True, slots=True)
class Fall:
    """A move beyond noise between the jobs before a place and those after it."""

    difference: Difference
    of_coverage: bool = False
    broken: list[str] = field(default_factory=list)


def falls_in(
    jobs: Sequence[Graded], changes: set[int], share: float = 1, attempts: Sequence[ByAttempt] = ()
) -> dict[int, Fall]:
    """By the index of the first job after each fall. `changes` are those of a new harness.

    The correction for many looks is a weighted Bonferroni one. `attempts` has the same values
    as `jobs`, and is given if two jobs may hold the same attempt.
    """
    weights = {i: _WEIGHT_OF_A_CHANGE if i in changes else 1 for i in range(1, len(jobs))}
    total = sum(weights.values())
    shares = {index: share * weight / total for index, weight in weights.items()}
    falls = {}
    has_unscored = any(None in values for job in jobs for values in job.values())
    if has_unscored:
        falls = _moves(jobs, attempts, changes, shares, of_coverage=True)
    moves = _moves(jobs, attempts, changes, shares, of_coverage=False)
    return {
        index: move
        for found in (falls, moves)
        for index, move in found.items()
        if move.difference.delta < 0
    }


def _score_moved(sides: Sides, share: float) -> Fall | None:
    found = shift_between(sides, share)
    return Fall(found.score, broken=found.broken) if found and (found.fell or found.rose) else None


def _coverage_moved(sides: Sides, share: float) -> Fall | None:
    found = sides.difference()
    moved = found and found.p_value < COVERAGE_ALPHA * share
    return Fall(found, of_coverage=True) if found and moved else None


def _moves(
    jobs: Sequence[Graded],
    attempts: Sequence[ByAttempt],
    changes: set[int],
    shares: dict[int, float],
    *,
    of_coverage: bool,
) -> dict[int, Fall]:
    """The largest move is taken first. Nothing is then pooled across it."""
    cuts, moves = set(changes), dict[int, Fall]()
    has_score = [bool(job if of_coverage else scored(job)) for job in jobs]
    test = _coverage_moved if of_coverage else _score_moved

    def sides(earlier: Sequence[int], later: Sequence[int]) -> Sides:
        if attempts:
            # Of an attempt's gradings, each side has the one that is nearest to the other side.
            pools = (_each_once([attempts[i] for i in side]) for side in (earlier, later[::-1]))
            found = Sides.lined_up(*pools)
        else:
            found = Sides(_pooled([jobs[i] for i in earlier]), _pooled([jobs[i] for i in later]))
        return found.mapped(coverage) if of_coverage else found

    overlapping = {index for index in shares if attempts and sides([index - 1], [index]).shared}

    def step(index: int) -> tuple[float, Fall] | None:
        near = range(max(0, index - POOLED_JOBS), min(len(jobs), index + POOLED_JOBS))
        start = max([near.start, *(i for i in near if i < index and i in cuts)])
        end = min([near.stop, *(i for i in near if i > index and i in cuts)])
        earlier: Sequence[int] = range(start, index)
        if not any(has_score[start:index]):
            # A job with no score must not hide a fall across it.
            earlier = [i for i in range(index) if has_score[i]][-1:]
        # Other jobs would only add noise to a difference that is exact, or partly so.
        alone = index in overlapping
        tested = sides([index - 1], [index]) if alone else sides(earlier, range(index, end))
        move = test(tested, shares[index])
        if move is None:
            return None
        # The sum is largest at the job where a move begins.
        adjacent = sides([index - 1], [index]).difference()
        return abs(move.difference.delta + (adjacent.delta if adjacent else 0)), move

    steps = {index: step(index) for index in shares}
    while found := {index: one for index, one in steps.items() if one}:
        index = max(found, key=lambda index: (found[index][0], index in changes))
        moves[index] = found[index][1]
        cuts.add(index)
        del steps[index]
        for neighbour in steps.keys() & range(index - POOLED_JOBS, index + POOLED_JOBS + 1):
            steps[neighbour] = step(neighbour)
    return moves


def _each_once(jobs: Sequence[ByAttempt]) -> ByAttempt:
    pooled: dict[str, dict[str, float | None]] = defaultdict(dict)
    for job in jobs:
        for task, attempts in job.items():
            pooled[task] |= attempts
    return pooled


def _pooled(jobs: Sequence[Graded]) -> Graded:
    pooled: dict[str, list[float | None]] = defaultdict(list)
    for job in jobs:
        for task, values in job.items():
            pooled[task] += values
    return pooled
