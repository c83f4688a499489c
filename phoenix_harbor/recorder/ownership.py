"""Keeps a job from writing to an experiment that is no longer its own."""

import asyncio
import math

from phoenix_harbor.errors import Conflict
from phoenix_harbor.model.payloads import Experiment
from phoenix_harbor.phoenix.client import Phoenix
from phoenix_harbor.phoenix.routes.runs import Guard

# Far less than it takes to delete an experiment and start another job.
_TRUSTED_SECONDS = 0.25
# A check costs Phoenix as much as a write. Resting between two lets more writes share the next.
_REST_PER_CHECK, _LONGEST_REST = 3, 0.1


class ExperimentDeleted(Conflict):
    """The loss of a job's experiment, which someone deleted in Phoenix."""


class Ownership:
    """The check that an experiment's id still means that experiment.

    On SQLite, a deleted experiment's id goes to the next one that is made, and so do its runs'
    ids. Phoenix would accept our writes into that one. Writes that wait together share a check.
    """

    def __init__(self, phoenix: Phoenix, experiment: Experiment, name: str) -> None:
        self.last_seen = experiment
        self._phoenix = phoenix
        self._experiment = experiment
        self._name = name
        self._check: asyncio.Task[None] | None = None
        self._deleted = False
        # When the last check that succeeded began and ended.
        self._began = self._ended = -math.inf

    def guard(self, since: float) -> Guard:
        """For the writes of a trial that became ready at `since`."""

        async def before_each_try(is_a_retry: bool) -> None:
            now = self._phoenix.clock.now()
            await self._confirm(now if is_a_retry else since, now - _TRUSTED_SECONDS)
            if now - self._ended > _LONGEST_REST:
                self._checking()  # so that the next writes need not wait for one

        return before_each_try

    async def current(self, phoenix: Phoenix) -> Experiment:
        """The experiment as it is now, read with that client's retries."""
        return self._if_own(await phoenix.experiment(self._experiment.id))

    async def _confirm(self, began_after: float, ended_after: float) -> None:
        while self._began < began_after or self._ended < ended_after or self._deleted:
            await asyncio.shield(self._checking())

    def _checking(self) -> asyncio.Task[None]:
        if self._check is None or self._check.done():
            self._check = asyncio.create_task(self._look())
            # It may have no waiter left, and asyncio would then print its error.
            self._check.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._check

    async def _look(self) -> None:
        clock = self._phoenix.clock
        if math.isfinite(self._ended):
            rest = min(_LONGEST_REST, _REST_PER_CHECK * (self._ended - self._began))
            await clock.sleep(max(0, self._ended + rest - clock.now()))
        began = clock.now()
        self._if_own(await self._phoenix.experiment_in_one_try(self._experiment.id))
        self._began, self._ended = began, clock.now()

    def _if_own(self, found: Experiment | None) -> Experiment:
        if found and found.project == self._experiment.project:
            self.last_seen = found
            return found
        self._deleted = True
        raise ExperimentDeleted(
            f"The experiment {self._name!r} was deleted in Phoenix while it was being recorded, so "
            "nothing more is written to it. A resume or `ingest` records the job in a new one."
        )
