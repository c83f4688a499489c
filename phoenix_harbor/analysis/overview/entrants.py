"""Sorts the loaded jobs into the report's entries, and names each."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from phoenix_harbor.analysis.pooling import distinct, pooled, with_same_task_names
from phoenix_harbor.analysis.results import SECONDS, JobResults, TrialOutcome
from phoenix_harbor.analysis.selection import by_agent, is_selected
from phoenix_harbor.causes.diagnosis import Cause, in_order
from phoenix_harbor.errors import BadInput


class Entrant(NamedTuple):
    """One agent's pooled jobs, under a name that no other has."""

    name: str
    job: JobResults


def entrants_of(sources: Sequence[Sequence[JobResults]], selector: str | None) -> list[Entrant]:
    """Jobs pool within a source, and never across two."""
    groups = []
    for results in sources:
        chosen = distinct(one for one in results if one.trials and is_selected(one, selector))
        # A gate chose its trials, so they must not count towards another job's score.
        for kind in (False, True):
            groups += by_agent([one for one in chosen if one.gated is kind])
    if not groups:
        agents = ", ".join(sorted({one.agent for results in sources for one in results}))
        raise BadInput(
            f"No agent that {selector!r} names has a finished trial. Give --agent one of: {agents}."
            if selector
            else "These jobs have no finished trial yet."
        )
    jobs = with_same_task_names([pooled(group) for group in groups])
    return [Entrant(*pair) for pair in zip(_names(jobs), jobs, strict=True)]


def _names(jobs: Sequence[JobResults]) -> list[str]:
    """Namesakes take the first detail that tells them all apart."""
    plain = [" · ".join(filter(None, (job.agent, _short_model(job)))) for job in jobs]
    details: list[Callable[[JobResults], str]] = [
        lambda job: (job.model or "").rpartition("/")[0],
        lambda job: job.job_name,
        lambda job: Path(job.source).name if job.folder else "",
        lambda job: job.setup.fingerprint[:8] if job.setup else "",
    ]
    names = list(plain)
    for name in {name for name, count in Counter(plain).items() if count > 1}:
        places = [place for place, one in enumerate(plain) if one == name]
        numbers = [str(number) for number in range(1, len(places) + 1)]
        options = ([detail(jobs[place]) for place in places] for detail in details)
        telling = next((one for one in options if len({*one} - {""}) == len(places)), numbers)
        for place, detail in zip(places, telling, strict=True):
            names[place] = f"{name} · {detail}"
    return names


def _short_model(job: JobResults) -> str:
    return (job.model or "").rpartition("/")[2]


def cause_of(trial: TrialOutcome) -> Cause:
    return trial.facts.diagnosis.cause


def count_causes(trials: Iterable[TrialOutcome]) -> dict[str, int]:
    return in_order(Counter(trial.facts.diagnosis.cause for trial in trials))


def total_cost(trials: Iterable[TrialOutcome]) -> float | None:
    """Of the trials for which Harbor has a figure. None if it has none."""
    costs = [trial.facts.cost for trial in trials if trial.facts.cost is not None]
    return math.fsum(costs) if costs else None


def median_seconds(trials: Iterable[TrialOutcome]) -> float | None:
    """None for regraded trials, which do not say how long their attempts took."""
    seconds = [trial.measures[SECONDS] for trial in trials if SECONDS in trial.measures]
    return median(seconds) if seconds else None
