"""Reads a trial's folder and maps it. This is the slow part, and runs off the event loop."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from phoenix_harbor.config.settings import Settings
from phoenix_harbor.fingerprint.evidence import evidence_of
from phoenix_harbor.mapping import examples
from phoenix_harbor.mapping.experiments import is_adopted
from phoenix_harbor.mapping.harness_metadata import (
    evidence_metadata,
    setup_from_metadata,
    texts_by_task,
)
from phoenix_harbor.mapping.runs import (
    assistant_output,
    job_metadata,
    run_error,
    source_metadata,
    trace_id_of,
)
from phoenix_harbor.mapping.scores import scores_of, trace_annotations
from phoenix_harbor.model.payloads import Run, Score, Span
from phoenix_harbor.model.records import Interval, Json, Plan, PlannedTrial, Task, Trial
from phoenix_harbor.recorder.ledger import Placement
from phoenix_harbor.recorder.target import ExperimentTarget
from phoenix_harbor.trajectories.logs import TrialLogs, read_logs


@dataclass(frozen=True, slots=True, kw_only=True)
class Converted:
    """One trial, as the records that Phoenix should have of it."""

    trial_id: str
    run: Run
    scores: list[Score]
    annotations: list[Score]  # for its trace
    spans: Callable[[], Iterable[Span]] | None
    span_ids: bytes | None  # joined; worked out only if Phoenix may have the trace already
    warnings: list[str]
    lacks_trajectory: bool


class Converter:
    """Turns the trials of one plan into runs, scores and spans."""

    def __init__(
        self,
        plan: Plan,
        settings: Settings,
        as_sent: Callable[[Json], Json],
        read: Callable[[PlannedTrial], Trial],
        source_traces: Mapping[str, Json],
    ) -> None:
        self._tasks = {task.id: task for task in plan.collection.tasks}
        self._texts = texts_by_task(self._tasks)
        self._setups = plan.setups
        self._settings = settings
        self._as_sent = as_sent
        self._read_files = read
        self._source_traces = source_traces

    def convert(
        self, planned: PlannedTrial, target: ExperimentTarget, placement: Placement
    ) -> Converted:
        trial, settings = self._read(planned), self._settings
        logs = read_logs(trial)
        example = target.example(planned.task_id)
        task = examples.completed_from(self._tasks[planned.task_id], example)
        trace_id = trace_id_of(target.experiment, trial.id)
        traced = bool(settings.trace_mode) and (
            logs.has_trajectory or settings.trace_without_trajectory
        )
        # A stored run can never gain a trace id, and a trace that nothing links is of no use.
        traced = traced and (placement.own is None or placement.own.run.trace_id == trace_id)
        may_be_stored = traced and (placement.own is not None or is_adopted(target.experiment))
        # What the experiment was created with wins, so that its runs agree with it.
        setup = (
            setup_from_metadata(target.experiment.metadata) or self._setups[planned.agent_digest]
        )
        texts = self._texts.get(planned.task_id, ()) if placement.repetition == 1 else ()
        evidence = evidence_of(trial, logs, task, setup)
        harness_metadata = evidence_metadata(setup, task, evidence, texts)
        origin = job_metadata(trial, target.experiment) | self._source_of(trial)
        return Converted(
            trial_id=trial.id,
            run=Run(
                example_node_id=example.node_id,
                repetition=placement.repetition,
                output=assistant_output(logs.final_text()),
                error=run_error(trial),
                trace_id=trace_id if traced else None,
                time=trial.time,
            ),
            scores=scores_of(
                trial,
                task,
                logs,
                usage_scores=settings.usage_scores,
                harness_metadata=harness_metadata | origin,
            ),
            annotations=trace_annotations(trial) if traced else [],
            spans=partial(self._spans_from_disk, planned, task, trace_id) if traced else None,
            span_ids=b"".join(span.id for span in self._spans(trial, task, logs, trace_id))
            if may_be_stored
            else None,
            warnings=logs.warnings,
            lacks_trajectory=bool(settings.trace_mode)
            and not (logs.has_trajectory or logs.warnings or settings.trace_without_trajectory),
        )

    def identify(self, planned: PlannedTrial) -> tuple[Json, Interval]:
        """What identifies a run that carries no id."""
        trial = self._read(planned)
        return self._as_sent(assistant_output(read_logs(trial).final_text())), trial.time

    def _read(self, planned: PlannedTrial) -> Trial:
        return self._read_files(planned).as_planned(planned)

    def _spans_from_disk(self, planned: PlannedTrial, task: Task, trace_id: str) -> Iterable[Span]:
        trial = self._read(planned)
        return self._spans(trial, task, read_logs(trial), trace_id)

    def _spans(self, trial: Trial, task: Task, logs: TrialLogs, trace_id: str) -> Iterable[Span]:
        from phoenix_harbor.mapping.spans.trial_spans import TrialSpans

        full_inputs = self._settings.llm_inputs == "full"
        source = self._source_of(trial)
        return TrialSpans(trial, task, logs, trace_id, full_inputs=full_inputs, source=source)

    def _source_of(self, trial: Trial) -> Json:
        return source_metadata(trial, self._source_traces)
