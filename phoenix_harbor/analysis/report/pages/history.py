"""How `history` shows its answer."""

import shlex
from collections.abc import Iterator

from phoenix_harbor.analysis.answers.compare import COVERAGE
from phoenix_harbor.analysis.answers.history import Break, History, Point, Series
from phoenix_harbor.analysis.report import plots
from phoenix_harbor.analysis.report.document import (
    Block,
    Cell,
    Command,
    Document,
    Section,
    Table,
    Tone,
)
from phoenix_harbor.analysis.report.harness_changes import break_blocks, harness_json
from phoenix_harbor.analysis.report.json_parts import difference_json, job_json, totals_json
from phoenix_harbor.analysis.report.wording import counted, difference, differs, linked, number
from phoenix_harbor.analysis.results import listed
from phoenix_harbor.mapping.rewards import REWARD
from phoenix_harbor.model.records import Json

_DIP = (
    "A dip is a job that did worse than the one before it, but by too little for a break among "
    "this many jobs. `compare` the two to see it."
)
_POOLED = "A break's figures pool up to five neighbouring jobs of one harness on each side."
_SMOKE = (
    "A smoke job ran only a few of the tasks, so its score is not the suite's. It is tested on "
    "those tasks alone, and the next full job is set against the last full one."
)
_HARBOR = (
    "Harbor's mean differs because it weighs each trial alike, and before 0.26 it counts an "
    "unscored trial as 0. Here each task weighs the same, and an unscored trial is left out."
)
_REUSED = (
    "A diff's score covers the trials that it reuses, and Harbor's mean does not. An attempt that "
    "two jobs hold counts once."
)
_ALONE = "Jobs of different agents or models are not tested against each other. Use `compare`."


def to_json(answer: History) -> Json:
    points = [(series.name, point) for series in answer.series for point in series.points]
    return {
        "metric": answer.metric,
        "series": [series.name for series in answer.series],
        "jobs": [
            job_json(point.job)
            | totals_json(point.totals)
            | {
                "series": name,
                COVERAGE: point.coverage,
                "smoke": point.smoke,
                "harness_changed": point.harness_changed,
                "changed": point.changed,
                "broke": point.broke,
                "dipped": point.dipped,
            }
            for name, point in sorted(points, key=lambda pair: str(pair[1].job.started))
        ],
        "breaks": [
            {
                "series": series.name,
                "good": job_json(found.good),
                "bad": job_json(found.bad),
                "metric": found.metric,
                **difference_json(found.fall),
                "broken_tasks": found.broken_tasks,
                **harness_json(found.harness),
            }
            for series in answer.series
            for found in series.breaks
        ],
        "untested": [
            {
                "series": series.name,
                "before": job_json(gap.before),
                "after": job_json(gap.after),
                "reason": gap.reason,
            }
            for series in answer.series
            for gap in series.untested
        ],
        "notes": _notes(answer),
    }


def document(answer: History) -> Document:
    points = [point for series in answer.series for point in series.points]
    headline, tone = _headline(answer, points)
    explanations = {
        _DIP: any(point.dipped for point in points),
        _POOLED: any(one.breaks and len(one.points) > 2 for one in answer.series),
        _SMOKE: any(point.smoke for point in points),
        _HARBOR: any(_harbor_differs(point) and not point.totals.reused for point in points),
        _REUSED: any(point.totals.reused for point in points),
        _ALONE: len({(point.job.agent, point.job.model) for point in points}) > 1,
    }
    datasets = {series.points[-1].job.dataset for series in answer.series}
    return Document(
        title=f"{listed(datasets)}: {counted(len({point.job.id for point in points}), 'job')}",
        headline=headline,
        tone=tone,
        sections=[
            *(section for series in answer.series for section in _sections(series, answer)),
            Section("Notes", [*_notes(answer), *(text for text, on in explanations.items() if on)]),
        ],
    )


def _notes(answer: History) -> list[str]:
    return [
        *(
            f"The boundary from {gap.before.name} to {gap.after.name} was not tested: {gap.reason}."
            for series in answer.series
            for gap in series.untested
        ),
        *answer.notes,
    ]


def _headline(answer: History, points: list[Point]) -> tuple[str, Tone]:
    untested = sum(len(series.untested) for series in answer.series)
    if broke := [point.job.name for point in points if point.broke]:
        return f"The score broke at {', '.join(dict.fromkeys(broke))}", "bad"
    if dipped := [point.job.name for point in points if point.dipped]:
        return f"No sure break, but a dip at {', '.join(dict.fromkeys(dipped))}", "unsure"
    boundaries = len(points) - len(answer.series)
    if untested == boundaries:
        return "No boundary between two jobs could be tested", "unsure"
    if untested:
        return f"No fall found, but {untested} of {boundaries} boundaries went untested", "unsure"
    return "No fall beyond noise", "good"


def _sections(series: Series, answer: History) -> Iterator[Section]:
    harbor = any(map(_harbor_differs, series.points))
    figures = [answer.metric, *["Harbor's mean"] * harbor, "Coverage", "Tasks"]
    untested = {gap.after.id for gap in series.untested}
    rows = [_job_row(point, harbor, point.job.id in untested) for point in series.points]
    headings = ["Started (UTC)", "Job", "Fingerprint", *figures, ""]
    table = Table(headings, rows, numbers=range(3, 3 + len(figures)))
    yield Section(series.name, [plots.timeline(series.points, answer.metric), table])
    # Several agents may share a job, and then `bisect` must be told which one.
    selector = answer.selector
    if len(answer.series) > 1:
        job = series.points[-1].job
        selector = f"{job.agent}/{job.model}" if job.model else job.agent
    for found in series.breaks:
        yield _break_section(found, answer.metric, selector)


def _harbor_differs(point: Point) -> bool:
    return differs(point.totals.score, point.totals.harbor_score)


def _job_row(point: Point, with_harbor: bool, untested: bool) -> list[Cell]:
    stopped = point.totals.not_run
    marks = ["◀ broke here"] if point.broke else ["dip"] if point.dipped else []
    marks += [f"did not run ({stopped[0].type})"] if stopped else []
    marks += [f"{point.totals.reused} reused"] if point.totals.reused else []
    marks += ["smoke"] * point.smoke + ["untested"] * untested
    marks += [counted(len(point.changed), "change")] if point.changed else []
    return [
        Cell(f"{point.job.started:%Y-%m-%d %H:%M}"),
        linked(point.job.name, point.job.link),
        Cell(point.job.fingerprint or "unknown", code=True),
        Cell(number(point.totals.score)),
        *[Cell(number(point.totals.harbor_score))] * with_harbor,
        Cell(f"{point.coverage:.0%}"),
        Cell(str(point.job.tasks)),
        Cell(", ".join(marks), "bad" if point.broke else "unsure" if point.dipped else "plain"),
    ]


def _break_section(found: Break, metric: str, selector: str | None) -> Section:
    good, bad = found.good, found.bad
    blocks: list[Block] = [
        difference(found.metric, found.fall),
        *([f"Broken tasks: {listed(found.broken_tasks)}."] if found.broken_tasks else []),
        f"Fingerprint {good.fingerprint or 'unknown'} → {bad.fingerprint or 'unknown'}.",
        *break_blocks(found.harness, (good.name, bad.name)),
    ]
    # `bisect` runs the agent again, and here only the grading has changed.
    if found.harness.changes and not found.harness.same_attempts:
        words = ["phoenix-harbor", "bisect", good.source, bad.source]
        words += ["--agent", selector] if selector else []
        words += ["--metric", metric] if metric != REWARD else []
        blocks.append(Command(shlex.join(words)))
    return Section(f"Between {good.name} and {bad.name}", blocks)
