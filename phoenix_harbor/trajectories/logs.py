"""What a trial left in its folder: trajectories and the verifier's output."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import Interval, Stage, Trial
from phoenix_harbor.trajectories import langgraph_result, verifier_files
from phoenix_harbor.trajectories.allowance import Allowance
from phoenix_harbor.trajectories.atif import history
from phoenix_harbor.trajectories.atif.document import Document, count_calls, model_of
from phoenix_harbor.trajectories.atif.load import Loader
from phoenix_harbor.trajectories.atif.parse import parse_opening, parse_trajectory
from phoenix_harbor.trajectories.limits import BadReference
from phoenix_harbor.trajectories.model import Opening, Step, Trajectory, Usage
from phoenix_harbor.trajectories.otel import FOLDER
from phoenix_harbor.trajectories.producers import make_plain
from phoenix_harbor.trajectories.producers.claude_code import SIDECHAIN, SYNTHETIC
from phoenix_harbor.trajectories.producers.tokens import HARBOR_NAMES

if TYPE_CHECKING:
    from phoenix_harbor.trajectories.otel.load import SpanLoader
    from phoenix_harbor.trajectories.otel.run import NativeRun
    from phoenix_harbor.trajectories.otel.wire import Record


@dataclass(frozen=True)
class StageLogs:
    """The logs of one stage. Steps are built, and the verifier's output read, on first use."""

    trial: Trial
    stage: Stage
    agent_documents: list[Document]
    user_documents: list[Document]
    span_records: list[Record] = field(default_factory=list)

    @property
    def run_time(self) -> Interval:
        """The narrowest time that is known to hold the agent's run."""
        phase = self.stage.agent_time
        return phase if phase and phase.end > phase.start else self.trial.time

    @property
    def agent(self) -> list[Trajectory]:
        """The trajectory, then its continuations. Empty if the agent's own spans replace them."""
        return [] if self.is_native else self._atif

    @cached_property
    def is_native(self) -> bool:
        """Whether the agent's own spans are the one source of its work and its tokens."""
        return bool(self.span_records and (not self.agent_documents or self._spans.model_calls))

    @cached_property
    def native(self) -> NativeRun:
        if not self.span_records or (self.is_native and self._spans.has_tokens):
            return self._spans
        harbors: Usage = {
            k: self.stage.usage[n] for k, n in HARBOR_NAMES.items() if self.stage.usage.get(n)
        }
        others: Usage = {**_usage_of(self._atif)} or harbors
        return self._spans.with_tokens_from(others, shown_elsewhere=not self.is_native)

    @cached_property
    def _spans(self) -> NativeRun:
        from phoenix_harbor.trajectories.otel.run import NativeRun

        failures = (self.stage.failure, self.trial.failure)
        timed_out = any(each and each.type == "AgentTimeoutError" for each in failures)
        return NativeRun.of(self.span_records, self.run_time, timed_out=timed_out)

    @cached_property
    def _atif(self) -> list[Trajectory]:
        chain = list(map(parse_trajectory, self.agent_documents))
        seconds = [(lenient.amount(each) or 0) / 1000 for each in self.stage.model_milliseconds]
        make_plain(chain, self.trial.job_model, self.stage.usage, seconds)
        return chain

    @cached_property
    def simulated_user(self) -> list[Trajectory]:
        chain = list(map(parse_trajectory, self.user_documents))
        make_plain(chain, model_of(lenient.mapping(self.trial.config.get("user_agent"))), {}, ())
        return chain

    @cached_property
    def verifier_output(self) -> str:
        return verifier_files.output(self.trial, self.stage)

    def own_steps(self) -> list[Step]:
        """The main agent's, from its trajectory if it has one, and else from its spans."""
        steps = [step for trajectory in self._atif for step in trajectory.own_steps()]
        return steps or (self.native.own_steps() if self.span_records else [])

    def final_text(self) -> str:
        # A trajectory knows its agent's way of answering, even where spans replace its steps.
        if self._atif:
            return self._atif[-1].final_text()
        return self.native.final_text() if self.span_records else ""


@dataclass(frozen=True)
class TrialLogs:
    """One trial's logs.

    `opening`, `tool_call_count` and `models` build no steps, so they suit thousands of trials.
    """

    stages: list[StageLogs]  # in step with `Trial.stages`
    warnings: list[str]

    @property
    def has_trajectory(self) -> bool:
        return any(s.agent_documents or s.user_documents or s.span_records for s in self.stages)

    @cached_property
    def opening(self) -> Opening | None:
        if first := next((found for stage in self.stages for found in stage.agent_documents), None):
            return None if langgraph_result.is_source_of(first) else parse_opening(first)
        return next((run.opening for run in self._native_runs()), None)

    @property
    def tool_call_count(self) -> int | None:
        """The agent's, subagents included. None without a trajectory."""
        documents = (found for main in self._documents() for found in main.with_subagents())
        count = sum(count_calls(document.own_steps()) for document in documents)
        count += sum(run.tool_call_count for run in self._native_runs())
        return count if self.has_trajectory else None

    @property
    def models(self) -> list[str]:
        """Those that the agent's own files name, the one for the whole run first."""
        named = (
            model_of(holder)
            for document in self._documents()
            for holder in (document.agent, *document.own_steps())
            if "model_name" in holder and not lenient.mapping(holder.get("extra")).get(SIDECHAIN)
        )
        native = (model for run in self._native_runs() for model in run.models)
        return [model for model in dict.fromkeys([*named, *native]) if model and model != SYNTHETIC]

    @property
    def usage(self) -> dict[str, float]:
        """What the agent's spans add up to, under the keys of `Trial.usage`. Unknown is absent."""
        totals = _usage_of([found for stage in self.stages for found in stage.agent])
        for stage in (stage for stage in self.stages if stage.span_records):
            totals.update(stage.native.usage())
        return {name: totals[key] for key, name in HARBOR_NAMES.items() if key in totals}

    @property
    def reported_usage(self) -> dict[str, float]:
        """Harbor's figures, but the agent's own spans win: Harbor misses LangGraph's subagents."""
        measured = self.usage if any(run.has_tokens for run in self._native_runs()) else {}
        return {**self.stages[0].trial.usage, **measured}

    @property
    def first_request(self) -> str | None:
        """What the agent was asked to do, as its trajectory has it."""
        first = self.stages[0]
        requests = (found.request for found in first.agent)
        request = next(filter(None, requests), None)
        return request or (first.native.request if first.span_records else None) or None

    def final_text(self) -> str:
        return self.stages[-1].final_text()

    def trajectories(self) -> Iterator[Trajectory]:
        """The agent's, subagents included."""
        for stage in self.stages:
            for trajectory in stage.agent:
                yield from trajectory.with_subagents()

    def _documents(self) -> Iterator[Document]:
        stages = (stage for stage in self.stages if not stage.is_native)
        return (document for stage in stages for document in stage.agent_documents)

    def _native_runs(self) -> Iterator[NativeRun]:
        return (stage.native for stage in self.stages if stage.is_native)


def _usage_of(chain: list[Trajectory]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for trajectory in (found for main in chain for found in main.with_subagents()):
        totals.update(trajectory.usage())
    return totals


def read_logs(trial: Trial) -> TrialLogs:
    allowance = Allowance()
    loader = Loader(str(trial.folder), trial.name, allowance)
    spans = _span_loader(trial, allowance)
    try:
        stages = [_read_stage(loader, spans, trial, stage) for stage in trial.stages]
    except BadReference as problem:
        stages = [StageLogs(trial, stage, [], []) for stage in trial.stages]
        return TrialLogs(stages, [f"the trajectory is not recorded: {problem}"])
    if lenient.mapping(trial.config.get("agent")).get("resume_trajectory"):
        history.mark_inherited([stage.agent_documents for stage in stages])
    return TrialLogs(stages, loader.warnings + (spans.warnings if spans else []))


def _span_loader(trial: Trial, allowance: Allowance) -> SpanLoader | None:
    """None if the agent wrote no spans of its own, as most do not."""
    if not any(os.path.lexists(f"{trial.folder_of(one)}/agent/{FOLDER}") for one in trial.stages):
        return None
    from phoenix_harbor.trajectories.otel.load import SpanLoader

    return SpanLoader(str(trial.folder), allowance)


def _read_stage(loader: Loader, spans: SpanLoader | None, trial: Trial, stage: Stage) -> StageLogs:
    folder = trial.folder_of(stage)
    agent = loader.load(f"{folder}/agent") or loader.search(f"{folder}/artifacts")
    records = spans.load(f"{folder}/agent") if spans else []
    if not (agent or records):
        agent = langgraph_result.load(loader, f"{folder}/agent")
    logs = StageLogs(trial, stage, agent, loader.load(f"{folder}/user-agent"), records)
    history.mark_seeded(agent, logs.run_time)
    return logs
