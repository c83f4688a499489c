"""Which of the changes between a good job and a bad one did it?"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from phoenix_harbor.analysis.answers.bisect import Bisection, Finding, Status, SuspectedChange
from phoenix_harbor.analysis.answers.compare import COVERAGE
from phoenix_harbor.analysis.changes import harness_diff, shown_changes
from phoenix_harbor.analysis.compare import require_comparable
from phoenix_harbor.analysis.gate import attempts_of
from phoenix_harbor.analysis.load.from_folders import read_job
from phoenix_harbor.analysis.pooling import pooled
from phoenix_harbor.analysis.results import JobResults
from phoenix_harbor.analysis.search import NotReproduced, Search, StillBadWhenReverted
from phoenix_harbor.analysis.sequential import attempts as readings
from phoenix_harbor.analysis.sequential.forecast import SearchForecast, search_forecast
from phoenix_harbor.analysis.sequential.prober import MOST_JOBS, Prober, Unsure
from phoenix_harbor.analysis.sequential.spending import Prices, Spending
from phoenix_harbor.analysis.shared_attempts import rewards_of
from phoenix_harbor.analysis.statistics.difference import COVERAGE_ALPHA, coverage, mean, scored
from phoenix_harbor.analysis.statistics.overlap import Sides
from phoenix_harbor.analysis.statistics.shift import is_worse
from phoenix_harbor.errors import BadInput
from phoenix_harbor.model.digests import digest
from phoenix_harbor.model.records import Json
from phoenix_harbor.output.terminal import Terminal
from phoenix_harbor.secrets.masker import Masker
from phoenix_harbor.source.folder.discovery import FoundJob
from phoenix_harbor.source.tasks.grouping import configured_sources
from phoenix_harbor.workflows.bisect.probes import NotRunYet, Probes, on_tasks_in
from phoenix_harbor.workflows.bisect.suspects import (
    Suspect,
    UnrevertibleChange,
    is_shown_by_trials,
    probe_config,
    sort_changes,
)
from phoenix_harbor.workflows.old_files import OldFiles
from phoenix_harbor.workflows.restore import setup_of

# Several culprits, or noise, take more than the forecast. A search stops at this many times it.
_LIMIT_FACTOR, _LOWEST_LIMIT = 5, 150
_NOTHING = SearchForecast(0, Spending(0, None, None))
_NO_DROP = (
    "BAD is not worse than GOOD by more than noise, so no job could tell the changes apart. "
    "Check their order. If only a task or two fell, more --attempts can settle it."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Choices:
    """How a bisection is to be run."""

    metric: str
    jobs_dir: Path
    attempts: int | None  # at each task of a job. None: as many as it may need
    tasks: Path | None  # None: where BAD had them
    max_trials: int | None  # None: a multiple of the forecast
    recording: Mapping[str, Any] | None  # the plugin's options. None: record nothing
    consent: Callable[[str], None] | None  # told the cost, and raises to refuse. None: run nothing


def bisect(
    good: JobResults, bad: JobResults, choices: Choices, terminal: Terminal, masker: Masker
) -> Bisection:
    metric = choices.metric
    require_comparable(good, bad, metric)
    rewards = rewards_of(good, bad, metric)
    if rewards.are_the_same_attempts:
        raise BadInput(
            "GOOD and BAD hold the same attempts, so only their grading differs and no new trial "
            "could show more. `phoenix-harbor compare` names what changed in the grading."
        )
    old, new = setup_of(good), setup_of(bad)
    folder = choices.jobs_dir / digest([good.job_id, bad.job_id, bad.agent_digest])[:12]
    old_files = OldFiles((old, new), folder / "files", masker)
    suspects, unrevertible = sort_changes(harness_diff(good, bad), old, new, old_files)
    config = probe_config(new, old_files)
    if choices.tasks:
        config = on_tasks_in(config, choices.tasks, bad)
    repeats = (choices.attempts or config.get("n_attempts", 1)) * (MOST_JOBS - 1) * bool(suspects)
    read = _what_fell(rewards, repeats)
    before, after = attempts_of(good, metric), attempts_of(bad, metric)

    forecast, most_trials = _NOTHING, 0
    if read and suspects:
        slots = config.get("n_concurrent_trials", 4)
        forecast = search_forecast(before, after, read, len(suspects), choices.attempts, slots)
        usual_limit = max(_LIMIT_FACTOR * forecast.spending.trials, _LOWEST_LIMIT)
        most_trials = choices.max_trials or usual_limit
    cost = (
        f"{len(suspects)} change(s) to try. For one culprit, expect about {forecast.jobs} jobs "
        f"with {forecast.spending} in all.\nSeveral culprits, or noise, take more. It stops at "
        f"{forecast.spending.scaled_to(most_trials)} at the latest (--max-trials)."
    )
    probes = Probes(
        good=good,
        bad=bad,
        good_config=probe_config(old, old_files),
        bad_config=config,
        old_files=old_files,
        suspects=suspects,
        metric=metric,
        folder=folder,
        consent=choices.consent and partial(choices.consent, cost),
        recording=_recording(choices, config, bad),
        terminal=terminal,
        masker=masker,
    )
    if not read:
        finding = Finding(Status.UNSURE, _NO_DROP)
    elif not suspects:
        finding = _beyond_the_config(unrevertible, "No config can revert any of the changes.")
    else:
        prober = Prober(
            good=before,
            bad=after,
            read=read,
            run=probes.run,
            attempts=choices.attempts,
            most_trials=most_trials if choices.consent else None,
        )
        finding = _search(prober, probes, unrevertible)
    ran = readings.pooled(probes.attempts)
    counts = {task: len(each) for task, each in ran.items()}
    by_coverage = read is readings.was_scored
    return Bisection(
        finding=finding,
        metric=COVERAGE if by_coverage else metric,
        fall=(rewards.mapped(coverage) if by_coverage else rewards).difference(),
        good=good.summary(),
        bad=bad.summary(),
        suspects=[*_revertible(suspects), *_unrevertible(unrevertible)],
        planned_jobs=forecast.jobs,
        planned=forecast.spending,
        max_trials=most_trials,
        spent=Prices(ran, ran).of(counts, seconds=probes.seconds),
        probes=probes.log,
    )


def _what_fell(rewards: Sides, repeats: int) -> readings.Reading | None:
    """The score, or the share of trials that have one. A search may try a task `repeats` times."""

    def fell(sides: Sides) -> bool:
        old, new = scored(sides.before), scored(sides.after)
        means = {task: mean(new[task]) for task in old.keys() & new.keys()}
        # A job too small to tell by itself will do, if no task rose and repeats would show it.
        could_confirm = (
            repeats > 0
            and all(value <= mean(old[task]) for task, value in means.items())
            and is_worse(old, {task: [value] * repeats for task, value in means.items()})
        )
        return could_confirm or is_worse(sides.before, sides.after, sides.shared)

    coverages = rewards.mapped(coverage)
    if (lost := coverages.difference()) and lost.fell(COVERAGE_ALPHA):
        return readings.was_scored
    if fell(rewards):
        return readings.reward
    return readings.was_scored if fell(coverages) else None


def _recording(choices: Choices, config: Json, bad: JobResults) -> Mapping[str, Any] | None:
    """Beside BAD, in its dataset. Several datasets each keep their own name."""
    if choices.recording is None or choices.consent is None:
        return None
    if len(configured_sources(config)) > 1:
        return choices.recording
    return {"dataset": (bad.parts or [bad])[-1].dataset, **choices.recording}


def _search(
    prober: Prober[Suspect], probes: Probes, unrevertible: list[UnrevertibleChange]
) -> Finding:
    search = Search(probes.suspects, prober.hurts)
    try:
        search.run()
    except (NotRunYet, Unsure) as stop:
        culprits = _culprits(search.groups)
        left = [row.change.path for row in _revertible(search.suspects)]
        if isinstance(stop, Unsure):
            return Finding(Status.UNSURE, str(stop), culprits, left)
        summary = (
            "Add --run to run the jobs, each only until it is clear. Or run all "
            f"{stop.trials} trials of the next one yourself, and repeat this command."
        )
        return Finding(Status.PLANNED, summary, culprits, left, stop.command)
    except NotReproduced:
        return Finding(
            Status.UNSURE,
            "BAD's own config does well today. The drop was chance, or came from something that "
            "has since changed back.",
        )
    except StillBadWhenReverted:
        return _with_everything_reverted(probes, unrevertible)
    findings = [
        f"{' and '.join(row.change.path for row in _revertible(group))} "
        + ("hurt only together." if len(group) > 1 else "hurts by itself.")
        for group in search.groups
    ]
    summary = " ".join([*findings, "With that reverted, the tasks that fell do well again."])
    return Finding(Status.FOUND, summary, _culprits(search.groups))


def _with_everything_reverted(probes: Probes, unrevertible: list[UnrevertibleChange]) -> Finding:
    if probes.last.question.regained_much:
        return Finding(
            Status.UNSURE,
            "With every setting reverted, only a part of the drop is left. So it has several "
            "causes, or the tasks do not go as they did. Run GOOD and BAD again.",
        )
    job = pooled(read_job(FoundJob(Path(probes.log[-1].job), ""), {"harness_files": ()}))
    # A prompt or tool that only followed a setting went back with it.
    still = {change.keys for change in shown_changes(probes.good, job)}
    left = [s for s in unrevertible if s.change.keys in still or not is_shown_by_trials(s.change)]
    return _beyond_the_config(left, "It is still bad with every setting reverted.")


def _beyond_the_config(unrevertible: list[UnrevertibleChange], evidence: str) -> Finding:
    if not unrevertible:
        return Finding(
            Status.NOT_THE_HARNESS,
            f"{evidence} No other change is known, so look outside the harness: the model's "
            "provider, the tasks' inputs, or files that harness_files does not cover.",
        )
    left = (
        f"That leaves {unrevertible[0].change.path}, which a config cannot revert."
        if len(unrevertible) == 1
        else f"That leaves {len(unrevertible)} changes that a config cannot revert, or tell apart."
    )
    return Finding(Status.FOUND, f"{evidence} {left}", _unrevertible(unrevertible))


def _culprits(groups: list[list[Suspect]]) -> list[SuspectedChange]:
    return [
        replace(row, only_with=[other.change.path for other in rows if other is not row])
        for rows in map(_revertible, groups)
        for row in rows
    ]


def _revertible(suspects: Iterable[Suspect]) -> list[SuspectedChange]:
    return [SuspectedChange(change) for suspect in suspects for change in suspect.changes]


def _unrevertible(unrevertible: Iterable[UnrevertibleChange]) -> list[SuspectedChange]:
    return [SuspectedChange(one.change, one.why) for one in unrevertible]
