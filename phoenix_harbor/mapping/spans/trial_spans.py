"""A trial's whole trace: Harbor's phases and steps, with the trajectories inside them."""

from collections.abc import Iterator
from datetime import datetime

from phoenix_harbor.mapping import FORMAT, FORMAT_KEY
from phoenix_harbor.mapping.examples import FIRST_REQUEST, INSTRUCTION_SOURCE
from phoenix_harbor.mapping.runs import TRIAL_ID, error_text
from phoenix_harbor.mapping.spans.agent_spans import AgentSpans, TraceContext
from phoenix_harbor.mapping.spans.factory import SpanFactory, value_attributes
from phoenix_harbor.mapping.spans.messages import stored_texts
from phoenix_harbor.mapping.spans.timeline import Clock, timelines_of
from phoenix_harbor.model.payloads import Span, session_id_of
from phoenix_harbor.model.records import Interval, Json, Stage, Task, Trial
from phoenix_harbor.secrets.marks import Ending
from phoenix_harbor.trajectories.logs import StageLogs, TrialLogs
from phoenix_harbor.trajectories.model import Trajectory


class TrialSpans:
    """A trial's spans, built anew for each pass over them. The root comes last."""

    def __init__(
        self,
        trial: Trial,
        task: Task,
        logs: TrialLogs,
        trace_id: str,
        *,
        full_inputs: bool,
        source: Json | None = None,
    ) -> None:
        self._trial = trial
        self._task = task
        self._logs = logs
        self._trace_id = trace_id
        self._full_inputs = full_inputs
        self._source = source or {}
        self._make = SpanFactory(trace_id)

    def __iter__(self) -> Iterator[Span]:
        trial, root = self._trial, self._root()
        context = TraceContext(
            make=self._make,
            job_model=trial.job_model,
            full_inputs=self._full_inputs,
            stored_texts=stored_texts(self._logs.trajectories()),
        )
        clock = trial.time.start
        phases = {"environment": trial.environment_time, "agent_setup": trial.agent_setup_time}
        for name, time in phases.items():
            if time:
                error = self._raised_in(name, None)
                yield self._make(name, f"harbor.{name}", "CHAIN", root, time, {}, {}, error)
                clock = time.end
        for index, logs in enumerate(self._logs.stages):
            parent, place = root, f"stage/{index}"
            if logs.stage.step:
                parent = self._step(place, index + 1, logs, root, clock)
                yield parent
                clock = parent.end
            # Those model calls are in the source's trace. Here they would be priced again.
            if not trial.source_trial_id:
                yield from self._agents(context, place, logs, parent, clock)
            yield from self._verifier(place, logs, parent)
        # Last, because once a trace has a session, Phoenix updates it for every further span.
        yield root

    def _root(self) -> Span:
        trial, task = self._trial, self._task
        instruction = task.instruction or dict(task.step_instructions)
        request = instruction or self._logs.first_request
        attributes = {"session.id": session_id_of(self._trace_id)}
        attributes |= value_attributes("input", request)
        attributes |= value_attributes("output", self._logs.final_text())
        metadata = {
            FORMAT_KEY: FORMAT,
            TRIAL_ID: trial.id,
            "harbor_trial_name": trial.name,
            "harbor_job_id": trial.job_id,
            "task_name": trial.task_name,
            INSTRUCTION_SOURCE: FIRST_REQUEST if request and not instruction else None,
            "rewards": dict(trial.rewards),
            "reward_valid": trial.reward_valid if trial.rewards else None,
            "harbor_usage": dict(trial.usage),
            **self._source,
        }
        name = f"harbor.trial {task.id}"
        root = self._make("trial", name, "CHAIN", None, trial.time, attributes, metadata)
        root.failures = tuple(trial.failures)
        return root

    def _step(self, place: str, number: int, logs: StageLogs, root: Span, clock: datetime) -> Span:
        stage = logs.stage
        times = [time for time in (stage.agent_time, stage.verifier_time) if time]
        start = min((time.start for time in times), default=clock)
        end = max((time.end for time in times), default=clock)
        attributes = value_attributes("input", self._task.step_instructions.get(stage.step or ""))
        attributes |= value_attributes("output", logs.final_text())
        metadata = {"step_name": stage.step, "rewards": dict(stage.rewards)}
        name = f"harbor.step {number} {stage.step}"
        span = self._make(place, name, "CHAIN", root, Interval(start, end), attributes, metadata)
        span.failures = (stage.failure,) if stage.failure else ()
        return span

    def _agents(
        self, context: TraceContext, place: str, logs: StageLogs, parent: Span, clock: datetime
    ) -> Iterator[Span]:
        stage = logs.stage
        phase, error = stage.agent_time, self._raised_in("agent", stage)
        agent = _with_work(logs.agent, stage)
        for role, chain in (("agent", agent), ("user", _with_work(logs.simulated_user, stage))):
            agents_clock = Clock(logs.run_time, chain)
            timelines = timelines_of(chain, phase.start if phase else clock, agents_clock)
            for index, timeline in enumerate(timelines):
                spans = AgentSpans(context, timeline, f"{place}/{role}/{index}")
                whole = phase if len(chain) == 1 and phase and phase.seconds else None
                raised = error if role == "agent" and timeline is timelines[-1] else None
                yield from spans.under(parent, whole, raised)
        if logs.span_records:
            from phoenix_harbor.mapping.spans.native_spans import NativeSpans

            yield from NativeSpans(context, logs.native, f"{place}/otel").under(parent, error)
        if error and phase and not agent:
            yield self._make(
                f"{place}/agent", "harbor.agent", "CHAIN", parent, phase, {}, {}, error
            )

    def _verifier(self, place: str, logs: StageLogs, parent: Span) -> Iterator[Span]:
        if time := logs.stage.verifier_time:
            rewards = dict(logs.stage.rewards)
            attributes = value_attributes("output", Ending(logs.verifier_output) or rewards or None)
            error, metadata = self._raised_in("verifier", logs.stage), {"rewards": rewards}
            name, place = "harbor.verifier", f"{place}/verifier"
            yield self._make(place, name, "CHAIN", parent, time, attributes, metadata, error)

    def _raised_in(self, phase: str, stage: Stage | None) -> str | None:
        """The trial's own failure ended it, so that one belongs to its last stage."""
        last = stage is None or stage is self._trial.stages[-1]
        failures = (stage.failure if stage else None, self._trial.failure if last else None)
        return error_text([failure for failure in failures if failure and failure.phase == phase])


def _with_work(chain: list[Trajectory], stage: Stage) -> list[Trajectory]:
    """Without an earlier step's file that was handed on whole to a step that resumed it."""
    return [found for found in chain if not stage.step or found.own_steps()]
