"""How `compare` shows its answer."""

from collections.abc import Iterator, Sequence

from phoenix_harbor.analysis.answers.compare import Attempts, Comparison, TaskChange, Verdict
from phoenix_harbor.analysis.answers.totals import Totals
from phoenix_harbor.analysis.report import plots
from phoenix_harbor.analysis.report.document import Block, Cell, Document, Section, Table, Tone
from phoenix_harbor.analysis.report.harness_changes import harness_blocks, harness_json
from phoenix_harbor.analysis.report.json_parts import difference_json, job_json, totals_json
from phoenix_harbor.analysis.report.side_by_side import contrast_json, contrasts_blocks
from phoenix_harbor.analysis.report.wording import (
    counted,
    difference,
    gist,
    interval,
    jobs_table,
    linked,
    number,
    shortened,
)
from phoenix_harbor.analysis.results import listed
from phoenix_harbor.analysis.statistics.difference import Difference
from phoenix_harbor.model.records import Json

_FLAKY = "Attempts within one job disagree on"
_MANY_ATTEMPTS = 10
_TONES: dict[Verdict, Tone] = {
    Verdict.REGRESSION: "bad",
    Verdict.IMPROVEMENT: "good",
    Verdict.NO_CHANGE: "good",
    Verdict.INCONCLUSIVE: "unsure",
}


def to_json(answer: Comparison) -> Json:
    ahead, others = answer.outlook, answer.on_other_tasks
    return {
        "verdict": answer.verdict,
        "reason": answer.reason,
        "metric": answer.metric,
        "margin": answer.margin,
        **difference_json(answer.score),
        "other_tasks": others and {"ci": [others.low, others.high], "p_value": others.p_value},
        "detectable_drop": ahead and ahead.detectable_drop,
        "more_attempts": ahead and ahead.more_attempts,
        "more_tasks": ahead and ahead.more_tasks,
        "a": job_json(answer.a) | totals_json(answer.totals_a),
        "b": job_json(answer.b) | totals_json(answer.totals_b),
        **harness_json(answer.harness),
        "broken_tasks": list(map(linked_task_json, answer.broken)),
        "flaky_tasks": answer.flaky,
        "flipped": list(map(linked_task_json, answer.flipped)),
        "differences": list(map(contrast_json, answer.contrasts)),
        "counter_metrics": {name: difference_json(d) for name, d in answer.counter_metrics.items()},
        "tasks": list(map(_task_json, answer.tasks)),
        "notes": answer.notes,
    }


def document(answer: Comparison) -> Document:
    sides = {"A": answer.totals_a, "B": answer.totals_b}
    broken = {row.task for row in answer.broken}
    flipped = [row for row in answer.flipped if row.task not in broken]
    return Document(
        title=f"{answer.a.name} → {answer.b.name}",
        headline=headline(answer.verdict, dict(reversed(sides.items()))),
        tone=_TONES[answer.verdict],
        sections=[
            Section("", [*_summary(answer), jobs_table(A=answer.a, B=answer.b)]),
            Section("Exceptions", exceptions_table(sides)),
            Section("Broken tasks", tasks_table(answer.broken, answer.flaky)),
            Section("Notes", answer.notes),
            Section("What changed in the harness", harness_blocks(answer.harness, ("A", "B"))),
            Section("Task by task", [plots.grid(answer.tasks)]),
            Section("Tasks that flipped", tasks_table(flipped, answer.flaky)),
            Section("Flaky tasks", [f"{_FLAKY} {listed(answer.flaky)}."] if answer.flaky else []),
            Section("What it did differently", contrasts_blocks(answer.contrasts)),
            Section("Counter-metrics", [_counter_metrics(answer.counter_metrics), *_spend(sides)]),
        ],
    )


def _task_json(row: TaskChange) -> Json:
    return {
        "task": row.task,
        "before": row.a.mean,
        "after": row.b.mean,
        "passed_a": row.a.passed,
        "scored_a": row.a.scored,
        "passed_b": row.b.passed,
        "scored_b": row.b.scored,
    }


def linked_task_json(row: TaskChange) -> Json:
    return _task_json(row) | {"links_a": row.a.links, "links_b": row.b.links}


def headline(verdict: str, sides: dict[str, Totals]) -> str:
    for side, job in sides.items():
        if job.not_run:
            who = side if job.trials_not_run == job.trials else f"most of {side}"
            cause = job.not_run[0]
            why = ": ".join(filter(None, (cause.type, gist(cause.message))))
            return f"{verdict}: {who} did not run ({why})"
    return verdict


def _summary(answer: Comparison) -> Iterator[Block]:
    yield answer.reason
    if answer.score is None:
        return
    yield difference(answer.metric, answer.score)
    yield plots.interval(answer.score, answer.margin)
    if others := answer.on_other_tasks:
        yield f"On other tasks of the same kind, the interval would be {interval(others)}."
    if ahead := answer.outlook:
        tasks = counted(answer.score.tasks, "task")
        flaky = f"Attempts disagree on {len(answer.flaky)} of {tasks}. " if answer.flaky else ""
        seen = f"A drop of {number(ahead.detectable_drop)} would most likely have been seen."
        if 0 <= answer.score.before < ahead.detectable_drop:
            seen = "With so few trials, even a fall to 0 could have been missed."
        more = f"About {counted(ahead.more_attempts, 'more attempt')} at each task in each job"
        cheaper = " A larger --margin takes fewer." * (
            ahead.more_attempts > _MANY_ATTEMPTS and answer.score.delta > -answer.margin / 2
        )
        yield f"{flaky}{seen} {more} would settle it.{cheaper}"


def exceptions_table(sides: dict[str, Totals]) -> list[Block]:
    rows = [
        (Cell(side), Cell(f"{one.trials} of {job.trials}"), Cell(one.type), Cell(gist(one.message)))
        for side, job in sides.items()
        for one in job.exceptions
    ]
    return shortened(Table(("Job", "Trials", "Exception", "For example"), rows, numbers=[1]))


def tasks_table(
    rows: Sequence[TaskChange], flaky: Sequence[str] = (), sides: Sequence[str] = "AB"
) -> list[Block]:
    unsteady, (a, b) = set(flaky), sides
    cells = [
        (
            Cell(row.task),
            Cell(f"{_outcome(row.a)} → {_outcome(row.b)}"),
            Cell("flaky" * (row.task in unsteady)),
            _trace(row.a, a),
            _trace(row.b, b),
        )
        for row in rows
    ]
    headings = ("Task", f"{a} → {b}", "Attempts", f"Trace in {a}", f"Trace in {b}")
    table = Table(headings, cells, numbers=[1])
    return shortened(table.without_empty_columns())


def _outcome(attempts: Attempts) -> str:
    if attempts.mean is None:
        return "no reward"
    text = number(attempts.mean)
    if attempts.passed is not None:
        text = f"{attempts.passed}/{attempts.scored}"
    return f"{text} (+{attempts.unscored} unscored)" if attempts.unscored else text


def _trace(attempts: Attempts, side: str) -> Cell:
    cell = linked(side, next(iter(attempts.links), None))
    return cell if cell.link else Cell("")


def _counter_metrics(metrics: dict[str, Difference]) -> Table:
    rows = [
        (
            Cell(name, code=True),
            Cell(number(found.before)),
            Cell(number(found.after)),
            Cell(number(found.delta, "+"), "plain" if found.low <= 0 <= found.high else "unsure"),
            Cell(interval(found)),
        )
        for name, found in metrics.items()
    ]
    return Table(("Mean per trial", "A", "B", "B − A", "95% interval"), rows, numbers=[1, 2, 3, 4])


def _spend(sides: dict[str, Totals]) -> list[str]:
    def spent(job: Totals) -> str:
        if job.cost_usd is None:
            return "is unknown"
        at_least = "at least " * (job.trials_with_cost < job.trials - job.paid_elsewhere)
        amount = f"{job.cost_usd:,.2f}" if job.cost_usd >= 0.01 else f"{job.cost_usd:.2g}"
        return f"is {at_least}${amount}"

    sides = {side: job for side, job in sides.items() if job.paid_elsewhere < job.trials}
    if all(job.cost_usd is None for job in sides.values()):
        return []
    return [
        f"{side}'s total spend {spent(job)}: {job.trials_with_cost} of "
        f"{job.trials - job.paid_elsewhere}{' new' * bool(job.paid_elsewhere)} trials have a cost."
        for side, job in sides.items()
    ]
