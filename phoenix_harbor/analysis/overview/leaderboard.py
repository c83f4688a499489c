"""Which agent: each entry's figures, its rank among the others, and the frontier of cost."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from statistics import median_low

from phoenix_harbor.analysis.answers.overview import Entry, Part, Standing
from phoenix_harbor.analysis.overview.entrants import (
    Entrant,
    count_causes,
    median_seconds,
    total_cost,
)
from phoenix_harbor.analysis.results import JobResults
from phoenix_harbor.analysis.statistics.difference import Samples, mean, mean_of_tasks
from phoenix_harbor.analysis.statistics.one_job import pass_rates, score_interval
from phoenix_harbor.analysis.totals import harbor_score
from phoenix_harbor.causes.rules import is_full

_LARGEST_K = 10
type Labels = dict[str, dict[str, str]]  # by task: its category and difficulty


def leaderboard(
    entrants: Sequence[Entrant], metric: str, labels: Labels
) -> list[tuple[Entrant, Entry]]:
    """The best first, and then those that cannot be ranked."""
    scores = {one.name: one.job.scores(metric) for one in entrants}
    suite = _suite([one.job.tasks for one in entrants])
    rows = [(one, _entry(one, metric, scores[one.name], labels)) for one in entrants]
    reasons = {one.name: _why_unranked(one.job, scores[one.name], suite) for one in entrants}
    rows.sort(key=lambda row: (bool(reasons[row[0].name]), -(row[1].score or 0), row[0].name))
    ranked = [entry for one, entry in rows if not reasons[one.name]]
    jobs = {one.name: one.job for one in entrants}
    standings, frontier = _standings(ranked, scores, jobs, metric), _frontier(ranked)
    return [
        (
            one,
            replace(
                entry,
                caveat=reasons[one.name] or _caveat(one.job, scores[one.name], suite),
                standing=standings[place] if place < len(ranked) else None,
                on_frontier=one.name in frontier,
            ),
        )
        for place, (one, entry) in enumerate(rows)
    ]


def shared_k(entries: Sequence[Entry]) -> int | None:
    """The largest k that every entry with repeated attempts has."""
    return min((max(one.pass_at_k) for one in entries if len(one.pass_at_k) > 1), default=None)


def _entry(entrant: Entrant, metric: str, scores: Samples, labels: Labels) -> Entry:
    job, summary = entrant.job, entrant.job.summary()
    coverage = sum(map(len, scores.values())) / len(job.trials)
    # The mean of tasks that were chosen is no score of the suite.
    scores = {} if job.gated else scores
    low, high = score_interval(scores) or (None, None)
    rates = _pass_rates(scores)
    priced = [trial for trial in job.trials if trial.facts.cost is not None]
    cost = total_cost(priced)
    successes = 0 if job.gated else sum(is_full(one.rewards.get(metric)) for one in priced)
    return Entry(
        name=entrant.name,
        agent=job.agent,
        model=job.model,
        jobs=list(summary.pooled) or [job.job_name],
        source=job.source,
        link=job.link,
        started=summary.started,
        tasks=summary.tasks,
        trials=summary.trials,
        score=mean_of_tasks(scores),
        low=low,
        high=high,
        harbor_score=None if job.gated else harbor_score(job, metric),
        coverage=coverage,
        pass_at_k={k: any_passes for k, (any_passes, _) in rates.items()},
        pass_hat_k={k: all_pass for k, (_, all_pass) in rates.items()},
        cost_usd=cost,
        trials_with_cost=len(priced),
        cost_per_trial=None if cost is None else cost / len(priced),
        cost_per_success=cost / successes if cost is not None and successes else None,
        median_seconds=median_seconds(job.trials),
        causes=count_causes(job.trials),
        breakdowns=_breakdowns(scores, labels),
    )


def _pass_rates(scores: Samples) -> dict[int, tuple[float, float]]:
    """Empty where a reward above 1 shows that 1 is not a pass."""
    if not scores or max(map(max, scores.values())) > 1:
        return {}
    tasks = [(len(attempts), sum(map(is_full, attempts))) for attempts in scores.values()]
    usual = median_low(count for count, _ in tasks)
    return {k: pass_rates(tasks, k) for k in range(1, min(usual, _LARGEST_K) + 1)}


def _breakdowns(scores: Samples, labels: Labels) -> dict[str, dict[str, Part]]:
    means: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for task, attempts in scores.items():
        for label, value in labels[task].items():
            means[label][value].append(mean(attempts))
    return {
        label: {value: Part(mean(found), len(found)) for value, found in sorted(by_value.items())}
        for label, by_value in sorted(means.items())
    }


def _suite(task_sets: Sequence[set[str]]) -> frozenset[str]:
    """The tasks of that entry on which most can be compared."""

    def reach(suite: frozenset[str]) -> tuple[int, list[str]]:
        shared = (len(suite & tasks) for tasks in task_sets)
        return sum(count for count in shared if 2 * count >= len(suite)), sorted(suite)

    return max(set(map(frozenset, task_sets)), key=reach)


def _why_unranked(job: JobResults, scores: Samples, suite: frozenset[str]) -> str | None:
    if job.gated:
        return "a gate chose its trials, so their mean is not the suite's score"
    if not scores:
        return "no trial has a score"
    if suite.isdisjoint(job.tasks):
        return "it ran other tasks than the rest"
    if 2 * (shared := len(suite & scores.keys())) < len(suite):
        return f"it has a score on only {shared} of the {len(suite)} tasks"
    return None


def _caveat(job: JobResults, scores: Samples, suite: frozenset[str]) -> str | None:
    if not job.finished:
        return "it is unfinished, and quick trials end first"
    if missing := len(suite - scores.keys()):
        return f"it has no score on {missing} of the {len(suite)} tasks"
    if further := len(scores.keys() - suite):
        return f"its score covers {further} more tasks than the {len(suite)} of the others"
    return None


def _standings(
    ranked: Sequence[Entry],
    scores: dict[str, dict[str, list[float]]],
    jobs: dict[str, JobResults],
    metric: str,
) -> list[Standing]:
    borrowers = {name for name, job in jobs.items() if job.borrows}
    tied: list[list[int]] = [[] for _ in ranked]
    for (high, better), (low, worse) in combinations(enumerate(ranked), 2):
        if borrowers & {better.name, worse.name}:
            is_better = _is_better_with_overlap(jobs[better.name], jobs[worse.name], metric)
        else:
            is_better = _is_better(better, worse, scores[better.name], scores[worse.name])
        if not is_better:
            tied[high].append(low)
            tied[low].append(high)
    return [
        Standing(
            best=1 + place - sum(other < place for other in others),
            worst=1 + place + sum(other > place for other in others),
            tied_with=sorted(others),
        )
        for place, others in enumerate(tied)
    ]


def _is_better(better: Entry, worse: Entry, ours: Samples, theirs: Samples) -> bool:
    """By `compare`'s test. Most pairs of a long leaderboard are too far apart to need it."""
    from phoenix_harbor.analysis.statistics.paired import paired_difference  # slow to import

    if better.ci and worse.ci and ours.keys() == theirs.keys():
        widest = max(better.ci[1] - better.ci[0], worse.ci[1] - worse.ci[0])
        if better.ci[0] - worse.ci[1] > widest / 2:
            return True
    found = paired_difference(theirs, ours)
    return found is not None and found.rose()


def _is_better_with_overlap(better: JobResults, worse: JobResults, metric: str) -> bool:
    from phoenix_harbor.analysis.shared_attempts import rewards_of  # likewise

    found = rewards_of(worse, better, metric).difference()
    return found is not None and found.rose()


def _frontier(ranked: Sequence[Entry]) -> set[str]:
    """Those that score higher than every entry that costs no more."""
    priced = [(e.cost_per_trial, -(e.score or 0), e.name) for e in ranked if e.trials_with_cost]
    names, best = set(), None
    for _, negated_score, name in sorted(priced):
        if best is None or negated_score < best:
            best = negated_score
            names.add(name)
    return names
