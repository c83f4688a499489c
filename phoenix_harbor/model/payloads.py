"""What Phoenix stores: `mapping` builds these, and `phoenix` sends and reads them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from phoenix_harbor.model.records import Failure, Interval, Json


@dataclass(frozen=True, slots=True, kw_only=True)
class Dataset:
    """A named collection of examples."""

    id: str
    name: str
    description: str
    created_at: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    """One task, as a dataset holds it."""

    id: str
    input: Json
    output: Json
    metadata: Json
    node_id: str = ""  # given by Phoenix; runs refer to it


@dataclass(frozen=True, slots=True, kw_only=True)
class DatasetVersion:
    """The examples that a dataset held at one time, by their ids."""

    id: str
    examples: dict[str, Example]


NO_VERSION = DatasetVersion(id="", examples={})  # of a dataset that has none yet


@dataclass(frozen=True, slots=True, kw_only=True)
class Experiment:
    """One agent's results in one job. Unlike its id, the name of its project is never reused."""

    id: str
    dataset_id: str
    version_id: str
    project: str
    metadata: Json
    run_count: int
    example_count: int = 0
    failed_run_count: int = 0
    missing_runs: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """One trial, as an experiment holds it."""

    example_node_id: str
    repetition: int
    output: Any
    error: str | None
    trace_id: str | None
    time: Interval


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """One named measurement of a run. Phoenix calls it an evaluation."""

    name: str
    value: float | None
    label: str | None = None
    explanation: str | None = None
    metadata: Json = field(default_factory=dict)
    annotator: str = "CODE"


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredRun:
    """A run that Phoenix has, with its scores by name."""

    id: str
    run: Run
    scores: dict[str, Score]


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredSpan:
    """A span that Phoenix has, as far as it says what an agent did."""

    id: str
    parent_id: str
    name: str
    kind: str
    start: datetime
    input: Any


@dataclass(slots=True, kw_only=True)
class Span:
    """One step of a trace."""

    id: bytes
    parent_id: bytes
    name: str
    start: datetime
    end: datetime
    attributes: Json  # a dict or list value is sent as JSON text
    failures: tuple[Failure, ...] = ()  # exceptions, which also make its status ERROR
    error: str | None = None  # why its status is ERROR, where there is no exception to show
    repeats: tuple[str, ...] = ()  # attributes whose text another span holds whole


def session_id_of(trace_id: str) -> str:
    """Each trace is a session of its own, which its root span names."""
    return f"harbor:{trace_id}"
