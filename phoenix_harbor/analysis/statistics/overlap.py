"""The difference between two jobs that hold some of the same attempts.

An attempt that both hold is one sample, and not two. Whatever its two gradings differ by is exact,
so the noise comes from the other attempts alone, and only by their weight in their task's mean.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from phoenix_harbor.analysis.statistics.broken import broken_tasks
from phoenix_harbor.analysis.statistics.difference import Difference, Graded, finite, mean, scored
from phoenix_harbor.analysis.statistics.distributions import critical_t, two_sided_p
from phoenix_harbor.analysis.statistics.paired import paired_difference

type ByAttempt = Mapping[str, Mapping[str, float | None]]  # by task, and then by attempt

# Means of the same values in another order can differ by this much.
_ROUNDING = 1e-12


class _Independent(NamedTuple):
    """Two samples of one task with no attempt in common."""

    old: list[float]
    new: list[float]
    weight: float  # by which the difference of their means enters the task's


@dataclass(frozen=True, slots=True)
class Sides:
    """Two jobs' values. A task's shared attempts come first on both sides, in the same order."""

    before: Graded
    after: Graded
    shared: Mapping[str, int] = field(default_factory=dict)  # how many, for each task with some

    @classmethod
    def lined_up(cls, before: ByAttempt, after: ByAttempt) -> Self:
        shared = {task: sorted(before[task].keys() & after.get(task, ())) for task in before}

        def values(side: ByAttempt) -> Graded:
            return {
                task: list((dict.fromkeys(shared.get(task, ())) | dict(attempts)).values())
                for task, attempts in side.items()
            }

        return cls(values(before), values(after), {t: len(ids) for t, ids in shared.items() if ids})

    @property
    def are_the_same_attempts(self) -> bool:
        """On the tasks that both have."""
        return bool(self.shared) and all(map(self.is_exact, self.before.keys() & self.after))

    def mapped(self, change: Callable[[Graded], Graded]) -> Self:
        """`change` must keep each task's values in their order."""
        return replace(self, before=change(self.before), after=change(self.after))

    def difference(self, least_scale: float = 1) -> Difference | None:
        whole = paired_difference(scored(self.before), scored(self.after), least_scale=least_scale)
        if whole is None or not self.shared:
            return whole
        delta = whole.delta if abs(whole.delta) > _ROUNDING else 0.0
        samples = self._independent()
        noisy = paired_difference(
            {task: _weighted(one.old, one.weight) for task, one in samples.items()},
            {task: _weighted(one.new, one.weight) for task, one in samples.items()},
            least_scale=least_scale * max((one.weight for one in samples.values()), default=1),
        )
        if noisy is None:
            return replace(
                whole, delta=delta, low=delta, high=delta, half_width=0, p_value=float(not delta)
            )
        part = noisy.tasks / whole.tasks
        exact = delta - noisy.delta * part
        low, high = finite(exact + noisy.low * part), finite(exact + noisy.high * part)
        p_value = noisy.p_value
        if abs(exact) > _ROUNDING:
            # As the interval has it, on the side that faces zero.
            reach = (high - delta if delta < 0 else delta - low) or noisy.half_width * part
            errors = abs(delta) / reach * critical_t(math.inf) if reach else math.inf
            p_value = two_sided_p(errors, math.inf) if delta else 1
        return replace(
            whole,
            attempts=noisy.attempts,
            delta=delta,
            low=low,
            high=high,
            p_value=p_value,
            half_width=noisy.half_width * part,
            measured_share=noisy.measured_share,
        )

    def broken(self, alpha: float) -> list[str]:
        """The tasks that fell beyond chance. Where the attempts are the same, any fall is."""
        old, new = scored(self.before), scored(self.after)
        if not self.shared:
            return broken_tasks(old, new, alpha)
        samples = self._independent()
        beyond_chance = broken_tasks(
            {task: one.old for task, one in samples.items()},
            {task: one.new for task, one in samples.items()},
            alpha,
        )
        return [
            task
            for task in sorted(old.keys() & new)
            if mean(new[task]) < mean(old[task]) - _ROUNDING
            and (task in beyond_chance or task not in samples)
        ]

    def is_exact(self, task: str) -> bool:
        return len(self.before[task]) == len(self.after[task]) == self.shared.get(task)

    def _independent(self) -> dict[str, _Independent]:
        found = {
            task: _without_overlap(self.before[task], self.after[task], self.shared.get(task, 0))
            for task in self.before.keys() & self.after
            if not self.is_exact(task)
        }
        return {task: one for task, one in found.items() if one}


def _without_overlap(
    before: Sequence[float | None], after: Sequence[float | None], shared: int
) -> _Independent | None:
    """A shared attempt weighs more on the side that has fewer, so it counts for that side alone."""
    both = {i for i in range(shared) if before[i] is not None and after[i] is not None}
    old, new = (
        [value for i, value in enumerate(side) if value is not None and i not in both]
        for side in (before, after)
    )
    weight = max(len(old), len(new)) / (len(both) + max(len(old), len(new), 1))
    # With its first grading, since the change of grading is exact.
    common = [value for i, value in enumerate(before) if value is not None and i in both]
    if len(old) < len(new):
        old += common
    elif len(new) < len(old):
        new += common
    return _Independent(old, new, weight) if old and new else None


def _weighted(values: Iterable[float], weight: float) -> list[float]:
    return [value * weight for value in values]
