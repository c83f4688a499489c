"""One job's own figures: its score beside Harbor's, its exceptions, and what it spent."""

import math
from collections import Counter
from collections.abc import Sequence

from phoenix_harbor.analysis.answers.totals import ExceptionCount, Totals
from phoenix_harbor.analysis.results import COST, JobResults, TrialOutcome
from phoenix_harbor.analysis.statistics.difference import mean, mean_of_tasks
from phoenix_harbor.mapping.rewards import harbor_counts_unscored
from phoenix_harbor.secrets.marks import Ending

# These end an agent that did run, and used up what it was given.
_AGENT_LIMITS = ("AgentTimeoutError", "ContextWindowExceededError", "OutputTokenExceededError")


def totals_of(job: JobResults, metric: str) -> Totals:
    # A pool has only the latest grading of an attempt, but it was the first job that paid.
    spenders = {t.id: t for part in job.parts for t in part.trials if not t.source}
    paid = [spenders.get(t.source) if t.source else t for t in job.trials]
    costs = [t.measures[COST] for t in paid if t and COST in t.measures]
    stopped = [trial for trial in job.trials if _did_not_run(trial, metric)]
    scores, harbors = job.scores(metric), harbor_score(job, metric)
    values = [value for values in scores.values() for value in values]
    unscored = len(job.trials) - len(values)
    per_trial = bool(values) and math.isclose(harbors or 0, mean(values), abs_tol=1e-9)
    return Totals(
        trials=len(job.trials),
        unscored=unscored,
        score=mean_of_tasks(scores),
        harbor_score=harbors,
        unscored_as_zero=unscored > 0 and not per_trial,
        uneven=len(set(map(len, scores.values()))) > 1,
        exceptions=_counted(job.trials),
        not_run=_counted(stopped) if len(stopped) > len(job.trials) / 2 else [],
        cost_usd=math.fsum(costs) if costs else None,
        trials_with_cost=len(costs),
        paid_elsewhere=paid.count(None),
        reused=sum(trial.reused for trial in job.trials),
    )


def harbor_score(job: JobResults, metric: str) -> float | None:
    """Harbor's mean, in which each trial weighs the same. Before 0.26 an unscored one is a 0.

    It leaves out the trials that a diff reuses.
    """
    counted: list[float] = []
    in_the_pool = Counter(trial.id for trial in job.trials if not trial.reused)
    for one in job.parts or [job]:
        own = [trial for trial in one.trials if not trial.reused]
        kept = [trial for trial in own if in_the_pool[trial.id] > 0]
        in_the_pool.subtract(trial.id for trial in kept)
        rewards = [trial.rewards.get(metric) for trial in kept]
        with_unscored = harbor_counts_unscored(one.harbor_version)
        values = [v or 0.0 for v in rewards if v is not None or with_unscored]
        stated = one.stated_means.get(metric) if len(kept) == len(own) else None
        counted += values if stated is None else [stated] * len(values)
    # Rounding makes a mean that Harbor stated equal to one that was worked out.
    return round(mean(counted), 12) if counted else None


def _did_not_run(trial: TrialOutcome, metric: str) -> bool:
    """A verifier may still give 0 to an agent that could not reach its model."""
    earned_nothing = (trial.rewards.get(metric) or 0) <= 0
    return bool(trial.exception) and trial.exception not in _AGENT_LIMITS and earned_nothing


def _counted(trials: Sequence[TrialOutcome]) -> list[ExceptionCount]:
    """The commonest first."""
    counts = Counter(trial.exception for trial in trials if trial.exception)
    messages = {trial.exception: trial.message for trial in sorted(trials, key=_latest_first)}
    return [
        ExceptionCount(name, count, Ending(messages[name]))
        for name, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    ]


def _latest_first(trial: TrialOutcome) -> tuple[float, str]:
    return -trial.started.timestamp(), trial.id
