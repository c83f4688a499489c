"""Which repetition, and which stored run, is each trial's."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from phoenix_harbor.errors import Conflict
from phoenix_harbor.mapping.runs import stated_trial_id, trace_id_of
from phoenix_harbor.masking import MASK
from phoenix_harbor.payloads import Experiment, StoredRun
from phoenix_harbor.records import Interval, Json, Plan, Slot

type Likeness = Callable[[Slot], tuple[Json, Interval]]


@dataclass(frozen=True, slots=True)
class Place:
    repetition: int
    own: StoredRun | None = None  # this trial's run, already stored
    stale: StoredRun | None = None  # a failed run of a trial that Harbor has since discarded


def way_out(link: str) -> str:
    return f"Start a new job, or delete the experiment in Phoenix and try again: {link}"


class Ledger:
    """One experiment's places. Plan position is no guide: Harbor reorders trials on resume."""

    def __init__(
        self, experiment: Experiment, stored: Sequence[StoredRun], plan: Plan, link: str
    ) -> None:
        self._experiment = experiment
        self._repetitions = plan.repetitions
        self._has_every_trial = plan.has_every_trial
        self._link = link
        self._unclaimed: dict[str, dict[int, StoredRun]] = defaultdict(dict)
        self._taken: dict[str, set[int]] = defaultdict(set)
        for found in stored:
            self._unclaimed[found.run.example_node_id][found.run.repetition] = found

    def assign(
        self, example: str, slots: Sequence[Slot], planned: Mapping[str, int], likeness: Likeness
    ) -> dict[Slot, Place | Conflict]:
        """For trials of one task. What Phoenix says wins, then the plan, then their order."""
        taken = self._taken[example]
        last = max(self._repetitions, len(taken) + len(slots))
        places: dict[Slot, Place | Conflict] = {}
        for slot, own in self._claims(example, slots, likeness):
            places[slot] = Place(own.run.repetition, own=own)
            taken.add(own.run.repetition)
        stored = self._unclaimed[example]
        if not self._has_every_trial:
            taken.update(stored)
            last += len(stored)

        def take(slot: Slot, choices: Sequence[int]) -> None:
            for number in choices:
                if slot in places:
                    return
                if number not in taken and self._gives_way(stored.get(number), slot):
                    places[slot] = Place(number, stale=stored.pop(number, None))
                    taken.add(number)

        for slot in slots:
            if planned.get(slot.name) in range(1, last + 1):
                take(slot, [planned[slot.name]])
        for slot in slots:
            take(slot, sorted(range(1, last + 1), key=lambda number: number in stored))
        return {slot: places.get(slot) or self._no_place(slot, stored) for slot in slots}

    def is_of(self, stored: StoredRun, trial_id: str) -> bool | None:
        """None when the run carries no id to go by."""
        if stored.run.trace_id == trace_id_of(self._experiment, trial_id):
            return True
        if stated := stated_trial_id(stored):
            return stated == trial_id
        return None if stored.run.trace_id is None else False

    def conflict(self, slot: Slot, stored: StoredRun) -> Conflict:
        holder = stated_trial_id(stored)
        whose = f"trial {holder}" if holder else "another trial"
        return Conflict(
            f"Repetition {stored.run.repetition} of task {slot.task_id!r} is recorded as run "
            f"{stored.id} of {whose}, but the job folder has trial {slot.name} "
            f"({slot.trial_id or 'not yet run'}) in its place.\n{way_out(self._link)}"
        )

    def _claims(
        self, example: str, slots: Sequence[Slot], likeness: Likeness
    ) -> list[tuple[Slot, StoredRun]]:
        stored = self._unclaimed[example]
        finished = {slot: slot.trial_id for slot in slots if slot.trial_id}
        claims: list[tuple[Slot, StoredRun]] = []

        def by_id(run: StoredRun, slot: Slot) -> bool:
            return self.is_of(run, finished[slot]) is True

        def by_time(run: StoredRun, slot: Slot) -> bool:
            if self.is_of(run, finished[slot]) is not None:
                return False
            output, time = likeness(slot)
            masked = MASK in f"{output}{run.run.output}"
            return time == run.run.time and (masked or output == run.run.output)

        def by_output(run: StoredRun, slot: Slot) -> bool:
            anonymous = self.is_of(run, finished[slot]) is None and run.run.error is None
            return anonymous and likeness(slot)[0] == run.run.output

        for belongs in (by_id, by_time, by_output):
            for number, run in sorted(stored.items()):
                if owner := next((slot for slot in finished if belongs(run, slot)), None):
                    claims.append((owner, stored.pop(number)))
                    del finished[owner]
        return claims

    @staticmethod
    def _gives_way(stored: StoredRun | None, slot: Slot) -> bool:
        """An old copy of a job's folder must not replace what a later resume recorded."""
        if stored is None:
            return True
        newer = slot.started_at is not None and stored.run.time.start > slot.started_at
        return stored.run.error is not None and not newer

    def _no_place(self, slot: Slot, stored: Mapping[int, StoredRun]) -> Conflict:
        return self.conflict(slot, stored[min(stored)])
