"""Which repetition, and which stored run, is each trial's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from phoenix_harbor.errors import Conflict
from phoenix_harbor.mapping.runs import stated_trial_id, trace_id_of
from phoenix_harbor.model.payloads import Experiment, StoredRun
from phoenix_harbor.model.records import Interval, Json, PlannedTrial
from phoenix_harbor.secrets.marks import MASK

if TYPE_CHECKING:
    from phoenix_harbor.recorder.sharing import SharedExperiment

# The output and the times of a trial, by which a run that carries no id is recognised.
type Identify = Callable[[PlannedTrial], tuple[Json, Interval]]


@dataclass(frozen=True, slots=True)
class Placement:
    """A trial's repetition number, and the run that Phoenix has under that number, if any."""

    repetition: int
    own: StoredRun | None = None  # this trial's run, already stored
    stale: StoredRun | None = None  # a failed run of a trial that Harbor has since discarded


def way_out(link: str | None) -> str:
    return f"Start a new job, or delete the experiment in Phoenix and try again: {link}"


class Ledger:
    """The matching of one experiment's stored runs to a job's trials, and their numbering.

    A trial's position in the plan is no guide, because Harbor reorders trials on resume.
    A shard's ledger has `shared`, and knows only the runs and the numbers that are that shard's.
    """

    def __init__(
        self,
        experiment: Experiment,
        stored: Sequence[StoredRun],
        link: str | None,
        *,
        repetitions: int,
        has_every_trial: bool,
        shared: SharedExperiment | None = None,
    ) -> None:
        self._shared = shared
        self._experiment = experiment
        self._repetitions = repetitions
        self._has_every_trial = has_every_trial
        self._link = link
        self._unclaimed: dict[str, dict[int, StoredRun]] = defaultdict(dict)
        self._taken: dict[str, set[int]] = defaultdict(set)
        for found in stored:
            self._unclaimed[found.run.example_node_id][found.run.repetition] = found

    def assign(
        self,
        example: str,
        trials: Sequence[PlannedTrial],
        repetitions: Mapping[str, int],
        identify: Identify,
    ) -> dict[PlannedTrial, Placement | Conflict]:
        """For trials of one task. What Phoenix says wins, then the plan, then their order."""
        taken = self._taken[example]
        last = max(self._repetitions, len(taken) + len(trials))
        placements: dict[PlannedTrial, Placement | Conflict] = {}
        for planned, own in self._claims(example, trials, identify):
            placements[planned] = Placement(own.run.repetition, own=own)
            taken.add(own.run.repetition)
        stored = self._unclaimed[example]
        if not self._has_every_trial:
            taken.update(stored)
            last += len(stored)
        numbers = self._shared.repetitions if self._shared else range(1, last + 1)

        def take(planned: PlannedTrial, choices: Sequence[int]) -> None:
            for number in choices:
                if planned in placements:
                    return
                if number not in taken and self._gives_way(stored.get(number), planned):
                    placements[planned] = Placement(number, stale=stored.pop(number, None))
                    taken.add(number)

        for planned in trials:
            wanted = repetitions.get(planned.name, planned.repetition)
            if wanted and wanted in numbers:
                take(planned, [wanted])
        for planned in trials:
            take(planned, sorted(numbers, key=lambda number: number in stored))
        return {
            planned: placements.get(planned) or self._no_place(planned, stored)
            for planned in trials
        }

    def is_of(self, stored: StoredRun, trial_id: str) -> bool | None:
        """None when the run carries no id to go by."""
        if stored.run.trace_id == trace_id_of(self._experiment, trial_id):
            return True
        if stated := stated_trial_id(stored):
            return stated == trial_id
        return None if stored.run.trace_id is None else False

    def conflict(self, planned: PlannedTrial, stored: StoredRun) -> Conflict:
        if self._shared:
            return self._shared.refusal(planned.task_id)
        holder = stated_trial_id(stored)
        whose = f"trial {holder}" if holder else "another trial"
        return Conflict(
            f"Repetition {stored.run.repetition} of task {planned.task_id!r} is recorded as run "
            f"{stored.id} of {whose}, but the job folder has trial {planned.name} "
            f"({planned.trial_id or 'not yet run'}) in its place.\n{way_out(self._link)}"
        )

    def _claims(
        self, example: str, trials: Sequence[PlannedTrial], identify: Identify
    ) -> list[tuple[PlannedTrial, StoredRun]]:
        stored = self._unclaimed[example]
        finished = {planned: planned.trial_id for planned in trials if planned.trial_id}
        claims: list[tuple[PlannedTrial, StoredRun]] = []

        def by_id(run: StoredRun, planned: PlannedTrial) -> bool:
            return self.is_of(run, finished[planned]) is True

        def by_time(run: StoredRun, planned: PlannedTrial) -> bool:
            if self.is_of(run, finished[planned]) is not None:
                return False
            output, time = identify(planned)
            masked = MASK in f"{output}{run.run.output}"
            return time == run.run.time and (masked or output == run.run.output)

        def by_output(run: StoredRun, planned: PlannedTrial) -> bool:
            anonymous = self.is_of(run, finished[planned]) is None and run.run.error is None
            return anonymous and identify(planned)[0] == run.run.output

        for belongs in (by_id, by_time, by_output):
            for number, run in sorted(stored.items()):
                if owner := next((planned for planned in finished if belongs(run, planned)), None):
                    claims.append((owner, stored.pop(number)))
                    del finished[owner]
        return claims

    def _gives_way(self, stored: StoredRun | None, planned: PlannedTrial) -> bool:
        """An old copy of a job's folder must not replace what a later resume recorded."""
        if stored is None:
            return True
        if self._shared and self._shared.is_anothers_result(stored):
            return False
        newer = planned.started_at is not None and stored.run.time.start > planned.started_at
        return stored.run.error is not None and not newer

    def _no_place(self, planned: PlannedTrial, stored: Mapping[int, StoredRun]) -> Conflict:
        if self._shared:
            return self._shared.refusal(planned.task_id)
        return self.conflict(planned, stored[min(stored)])
