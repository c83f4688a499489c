"""The figures of one job by itself, which several answers hold."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ExceptionCount:
    """How many of a job's trials ended in one type of exception."""

    type: str
    trials: int
    message: str  # the first such trial's


@dataclass(frozen=True, slots=True, kw_only=True)
class Totals:
    """One job's score, exceptions and spend, over all of its tasks."""

    trials: int
    unscored: int
    score: float | None
    harbor_score: float | None
    unscored_as_zero: bool  # Harbor's mean counts some unscored trial as 0
    uneven: bool  # its tasks have unequal numbers of scores
    exceptions: list[ExceptionCount]
    not_run: list[ExceptionCount]  # what stopped its trials, if most of them never really ran
    cost_usd: float | None  # None: no trial has a figure
    trials_with_cost: int
    paid_elsewhere: int  # trials whose attempts another job made
    reused: int  # by a diff

    @property
    def trials_not_run(self) -> int:
        return sum(found.trials for found in self.not_run)
