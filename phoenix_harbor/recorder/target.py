"""Where a job's trials go: an experiment, its dataset version, and the runs that it has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from phoenix_harbor.errors import Conflict
from phoenix_harbor.mapping import examples
from phoenix_harbor.model.payloads import DatasetVersion, Example, Experiment
from phoenix_harbor.model.records import PlannedTrial
from phoenix_harbor.recorder.ledger import Identify, Ledger, Placement, way_out
from phoenix_harbor.recorder.ownership import Ownership
from phoenix_harbor.recorder.traces.expiry import TraceExpiry

if TYPE_CHECKING:
    from phoenix_harbor.recorder.sharing import SharedExperiment


@dataclass(frozen=True, slots=True, kw_only=True)
class ExperimentTarget:
    """One experiment, opened for recording. In a dry run, a new one has no id."""

    name: str
    link: str | None
    dataset_name: str
    experiment: Experiment
    version: DatasetVersion
    ledger: Ledger
    ownership: Ownership
    expiry: TraceExpiry
    shared: SharedExperiment | None = None  # for a shard

    def example(self, task_id: str) -> Example:
        if example := self.version.examples.get(examples.example_id(task_id)):
            return example
        raise Conflict(
            f"The task {task_id!r} was not part of this job when its experiment was created. "
            + way_out(self.link)
        )

    def assign(
        self, trials: Iterable[PlannedTrial], repetitions: Mapping[str, int], identify: Identify
    ) -> dict[PlannedTrial, Placement | Conflict]:
        by_task: dict[str, list[PlannedTrial]] = defaultdict(list)
        for planned in trials:
            by_task[planned.task_id].append(planned)
        placements: dict[PlannedTrial, Placement | Conflict] = {}
        for task_id, group in by_task.items():
            try:
                example = self.example(task_id).node_id
            except Conflict as conflict:
                placements |= dict.fromkeys(group, conflict)
            else:
                placements |= self.ledger.assign(example, group, repetitions, cache(identify))
        return placements
