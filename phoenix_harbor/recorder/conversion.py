"""Reads a trial's folder and maps it. This is the slow part, and runs off the event loop."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from phoenix_harbor.atif.logs import TrialLogs, read_logs
from phoenix_harbor.fingerprint.sightings import sighting_of
from phoenix_harbor.mapping import examples
from phoenix_harbor.mapping.experiments import is_adopted
from phoenix_harbor.mapping.runs import assistant_output, error_text, trace_id_of
from phoenix_harbor.mapping.scores import scores_of
from phoenix_harbor.mapping.stamps import TASKS_WITH_TEXT, run_stamp, stamped_setup
from phoenix_harbor.mapping.trial_spans import TrialSpans
from phoenix_harbor.masking import Masker
from phoenix_harbor.payloads import Run, Score, Span
from phoenix_harbor.recorder.ledger import Place
from phoenix_harbor.recorder.target import Target
from phoenix_harbor.records import Interval, Json, Plan, Slot, Task, Trial
from phoenix_harbor.settings import Settings


@dataclass(frozen=True, slots=True, kw_only=True)
class Converted:
    trial_id: str
    run: Run
    scores: list[Score]
    spans: Callable[[], Iterable[Span]] | None
    span_count: int | None  # counted only if Phoenix may have the trace already
    step_count: int
    warnings: list[str]
    lacks_trajectory: bool


class Converter:
    def __init__(
        self, plan: Plan, settings: Settings, mask: Masker, read: Callable[[Slot], Trial]
    ) -> None:
        self._tasks = {task.id: task for task in plan.collection.tasks}
        self._tasks_with_text = set(sorted(self._tasks)[:TASKS_WITH_TEXT])
        self._setups = plan.setups
        self._settings = settings
        self._mask = mask
        self._read = read

    def convert(self, slot: Slot, target: Target, place: Place) -> Converted:
        trial, settings = self._read(slot), self._settings
        logs = read_logs(trial)
        example = target.example(slot.task_id)
        task = examples.completed_from(self._tasks[slot.task_id], example)
        trace_id = trace_id_of(target.experiment, trial.id)
        traced = bool(settings.trace_mode) and (
            logs.has_trajectory or settings.trace_without_trajectory
        )
        # A stored run can never gain a trace id, and a trace that nothing links is of no use.
        traced = traced and (place.own is None or place.own.run.trace_id == trace_id)
        may_be_stored = traced and (place.own is not None or is_adopted(target.experiment))
        sighting = sighting_of(trial, logs)
        # What the experiment was created with wins, so that its runs agree with it.
        setup = stamped_setup(target.experiment.metadata) or self._setups[slot.agent_digest]
        with_text = place.repetition == 1 and slot.task_id in self._tasks_with_text
        stamp = run_stamp(setup.fingerprint, task, sighting, with_text=with_text)
        return Converted(
            trial_id=trial.id,
            run=Run(
                example_node_id=example.node_id,
                repetition=place.repetition,
                output=self._output(logs),
                error=self._mask(error_text(trial.failures)),
                trace_id=trace_id if traced else None,
                time=trial.time,
            ),
            scores=scores_of(
                trial, task, logs, self._mask, usage_scores=settings.usage_scores, stamp=stamp
            ),
            spans=partial(self._spans_from_disk, slot, task, trace_id) if traced else None,
            span_count=self._spans(trial, task, logs, trace_id).count() if may_be_stored else None,
            step_count=sum(len(trajectory.steps) for trajectory in logs.trajectories()),
            warnings=logs.warnings,
            lacks_trajectory=bool(settings.trace_mode)
            and not (logs.has_trajectory or logs.warnings or settings.trace_without_trajectory),
        )

    def likeness(self, slot: Slot) -> tuple[Json, Interval]:
        """What identifies a run that carries no id."""
        trial = self._read(slot)
        return self._output(read_logs(trial)), trial.time

    def _output(self, logs: TrialLogs) -> Json:
        return self._mask(assistant_output(logs.final_text()))

    def _spans_from_disk(self, slot: Slot, task: Task, trace_id: str) -> TrialSpans:
        trial = self._read(slot)
        return self._spans(trial, task, read_logs(trial), trace_id)

    def _spans(self, trial: Trial, task: Task, logs: TrialLogs, trace_id: str) -> TrialSpans:
        full_inputs = self._settings.llm_inputs == "full"
        return TrialSpans(trial, task, logs, trace_id, self._mask, full_inputs=full_inputs)
