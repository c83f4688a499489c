"""The one recorder. A live job, a resume and `ingest` differ only in when trials are submitted."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from phoenix_harbor.errors import (
    NoAccess,
    PhoenixError,
    PhoenixHarborError,
    Unavailable,
    describe_bug,
)
from phoenix_harbor.mapping.experiments import is_adopted
from phoenix_harbor.mapping.scores import withheld
from phoenix_harbor.model.records import Json, Plan, PlannedTrial, Trial
from phoenix_harbor.output.log import SEE_THE_LOG
from phoenix_harbor.phoenix.client import Phoenix
from phoenix_harbor.recorder.conversion import Converted, Converter
from phoenix_harbor.recorder.failures import Failures, is_outage
from phoenix_harbor.recorder.held_back import HeldBackScores
from phoenix_harbor.recorder.ledger import Placement
from phoenix_harbor.recorder.opening.opener import Opener
from phoenix_harbor.recorder.ownership import ExperimentDeleted
from phoenix_harbor.recorder.run_writer import RunWriter
from phoenix_harbor.recorder.tally import Tally
from phoenix_harbor.recorder.target import ExperimentTarget
from phoenix_harbor.recorder.traces.uploader import Trace, TraceUploader
from phoenix_harbor.recorder.workers import OffLoop, Workers, all_of

logger = logging.getLogger(__name__)

_TRIALS_AT_ONCE = 16
_TRIALS_IN_A_PROBE = 3


@dataclass(frozen=True, slots=True)
class Destination:
    """One experiment of a job, with what it takes to record a trial there."""

    plan: Plan
    agent_digest: str
    target: ExperimentTarget
    converter: Converter
    tally: Tally

    @property
    def needs_a_check(self) -> bool:
        """A pass that wrote nothing has just read it all, but for what other shards have added."""
        tally, target = self.tally, self.target
        may_have_changed = tally.runs_written or tally.traces.written or target.shared
        return bool(tally.runs and target.experiment.id and may_have_changed)


class Recorder:
    """Makes Phoenix agree with the trials of one job. In a dry run it only counts the gaps.

    A job with several datasets has a plan for each. They share the client and the span budget.
    """

    def __init__(self, opener: Opener, destinations: list[Destination]) -> None:
        self.destinations = destinations
        self.tallies = [destination.tally for destination in destinations]
        self.destination_of: dict[PlannedTrial, Destination] = {}
        self.placements: dict[PlannedTrial, Placement] = {}
        self.failures = Failures()
        self.on_recorded: Callable[[], None] = lambda: None
        # Told a trial's name once Phoenix has all of it, its trace included.
        self.on_stored: Callable[[str], None] = lambda _: None
        self._phoenix = opener.phoenix
        self._terminal = opener.terminal
        self._dry_run = opener.dry_run
        self._held_back = HeldBackScores() if opener.plan.gated else None
        self._off_loop = OffLoop()
        self._workers = Workers(self._record_queued, _TRIALS_AT_ONCE)
        self._retrying = asyncio.Lock()
        self._last_retry = -float("inf")
        shards = opener.share.shard.count if opener.share else 1
        self.traces = TraceUploader(
            self._phoenix, self._off_loop, dry_run=self._dry_run, shards=shards
        )

    @classmethod
    async def open(cls, openers: Sequence[Opener], read: Callable[[PlannedTrial], Trial]) -> Self:
        """Every plan is checked before the first write."""
        openings = await all_of(opener.check() for opener in openers)
        links: dict[str, Json] = {}
        if openers[0].plan.source_jobs:
            from phoenix_harbor.recorder.opening.source_traces import source_traces

            links = await source_traces(openers[0])
        opened = await all_of(map(Opener.targets, openers, openings))
        destinations = []
        for opener, targets in zip(openers, opened, strict=True):
            plan = opener.plan
            converter = Converter(plan, opener.settings, opener.phoenix.as_sent, read, links)
            destinations += [
                Destination(plan, digest, target, converter, Tally.of(target, plan))
                for digest, target in targets.items()
            ]
        return cls(openers[0], destinations)

    def admit(self, repetitions: Mapping[str, int]) -> None:
        """Gives each trial its repetition number, or else a conflict in `failures`."""
        for destination in self.destinations:
            own = (t for t in destination.plan.trials if t.agent_digest == destination.agent_digest)
            assigned = destination.target.assign(own, repetitions, destination.converter.identify)
            for planned, placement in assigned.items():
                self.destination_of[planned] = destination
                if isinstance(placement, Placement):
                    self.placements[planned] = placement
                else:
                    self.failures.add(planned, placement, about_all=False)

    def submit(self, planned: PlannedTrial) -> None:
        """Returns at once. The trial's files must have stopped changing."""
        if planned in self.placements:
            self._workers.put((planned, self._phoenix.clock.now()))

    async def can_record(self) -> bool:
        """Whether recording works. If it had stopped, what failed is first tried again."""
        if self.failures.stoppage:
            await self.retry_failures()
        return self.failures.stoppage is None

    async def retry_failures(self) -> None:
        """Tries a few, briefly. If Phoenix is back, the others are queued again."""
        clock = self._phoenix.clock
        asked = clock.now()
        async with self._retrying:
            # Callers that waited for the same retry share its outcome.
            if self._last_retry >= asked:
                return
            failed, brief = self.failures.worth_retrying(), self._phoenix.briefly()
            first, rest = failed[:_TRIALS_IN_A_PROBE], failed[_TRIALS_IN_A_PROBE:]
            await asyncio.gather(*(self._try(planned, brief, asked) for planned in first))
            self._last_retry = clock.now()
            if self.failures.stoppage is None:
                for planned in rest:
                    del self.failures.by_trial[planned]
                    self.submit(planned)
                self.traces.retry_those_set_aside()

    async def drain(self) -> None:
        self.traces.retry_those_set_aside()
        await self._workers.drain()
        # After an outage that outlasted the retries, traces would only sit through it again.
        seconds = min(15, 2 * self._phoenix.retry_seconds) if self.failures.stoppage else None
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.traces.drain()

    async def finish(self) -> None:
        """Waits for everything, gives what failed one more try, and checks the outcome."""
        await self._workers.drain()
        await self.retry_failures()
        await self.drain()
        await all_of(self._verify(d.target, d.tally) for d in self.destinations if d.needs_a_check)

    async def end_gating(self) -> None:
        """For a gated job that now has all its trials, after `finish`: the rewards are scores."""
        if self._held_back:
            await self._held_back.release(self._phoenix, self.traces)
        for tally in self.tallies:
            tally.gated = False

    async def _verify(self, target: ExperimentTarget, tally: Tally) -> None:
        """Raises unless Phoenix still has the experiment, with all the runs that it took."""
        try:
            stored = (await target.ownership.current(self._phoenix.briefly())).run_count
            if target.shared:
                tally.shards = await target.shared.verify(self._phoenix.briefly())
        except PhoenixError as error:
            # Each write was acknowledged, so a server that is gone by now is no loss.
            logger.warning("Could not count the runs of %s. %s", target.name, error)
            return
        if stored < tally.runs and not self._dry_run:
            raise PhoenixError(
                f"Phoenix accepted {tally.runs} runs for {target.name!r}, but now has only "
                f"{stored}. Check its database."
            )

    async def aclose(self) -> None:
        await self._workers.cancel()
        await self.traces.cancel()
        self._off_loop.close()

    @property
    def recorded(self) -> int:
        return sum(tally.runs for tally in self.tallies)

    @property
    def missing_traces(self) -> int:
        return 0 if self._dry_run else sum(t.traces.missing for t in self.tallies)

    async def _record_queued(self, queued: tuple[PlannedTrial, float]) -> None:
        planned, ready_since = queued
        in_vain = self.failures.is_failing_throughout
        await self._try(planned, self._phoenix.briefly() if in_vain else self._phoenix, ready_since)

    async def _try(self, planned: PlannedTrial, phoenix: Phoenix, ready_since: float) -> None:
        try:
            await self._record(planned, phoenix, ready_since)
        except PhoenixHarborError as error:
            await self._note_failure(planned, error)
        except Exception as error:
            logger.exception("Recording %s failed", planned.name)
            bug = PhoenixHarborError(describe_bug(error, SEE_THE_LOG))
            self.failures.add(planned, bug, about_all=False)
        else:
            self.failures.by_trial.pop(planned, None)

    async def _note_failure(self, planned: PlannedTrial, error: PhoenixHarborError) -> None:
        about_all = isinstance(error, NoAccess | ExperimentDeleted)
        if isinstance(error, Unavailable):
            about_all = await is_outage(self._phoenix, error)
        if planned not in self.failures.by_trial:
            self._terminal.warn(f"{planned.name} is not recorded. {error}", topic="unrecorded")
        self.failures.add(planned, error, about_all=about_all)
        if about_all and isinstance(error, PhoenixError):
            # Each waiting trial would sit through the same outage, one after another.
            for waiting, _ in self._workers.take_waiting():
                self.failures.add(waiting, error, about_all=True)

    async def _record(self, planned: PlannedTrial, phoenix: Phoenix, ready_since: float) -> None:
        destination, placement = self.destination_of[planned], self.placements[planned]
        target, tally = destination.target, destination.tally
        trial = await self._off_loop(destination.converter.convert, planned, target, placement)
        finished = replace(planned, trial_id=trial.trial_id)
        scores = list(map(withheld, trial.scores)) if self._held_back else trial.scores
        writer = RunWriter(phoenix, target, finished, placement, trial.run, scores)
        stored = placement.own
        if (has_gaps := writer.has_gaps) and not self._dry_run:
            stored = await writer.write(target.ownership.guard(ready_since))
            self.failures.note_write()
            logger.info("Recorded %s as repetition %d", planned.name, placement.repetition)
        if self._held_back and stored:
            self._held_back.keep(target, stored.id, trial)
        self._warn(planned, trial)
        tally.add(planned, trial.scores, written=has_gaps)
        if trial.spans and trial.run.trace_id:
            has_expired = partial(target.expiry.covers, trial.run.time.start)
            trace = Trace(
                id=trial.run.trace_id,
                project=target.experiment.project,
                spans=trial.spans,
                on_stored=partial(self.on_stored, planned.name),
                tally=tally.traces,
                span_ids=trial.span_ids,
                has_expired=has_expired if placement.own else None,
                annotations=trial.annotations,
                adopted=is_adopted(target.experiment),
                of_a_shard=target.shared is not None,
            )
            self.traces.put(self._held_back.unannotated(trace) if self._held_back else trace)
        else:
            self.on_stored(planned.name)
        self.on_recorded()

    def _warn(self, planned: PlannedTrial, trial: Converted) -> None:
        if trial.warnings:
            more = f" (and {len(trial.warnings) - 1} more)" if len(trial.warnings) > 1 else ""
            self._terminal.warn(f"{planned.name}: {trial.warnings[0]}{more}.")
        if trial.lacks_trajectory:
            self._terminal.warn(
                f"{planned.name} has no trajectory, so its run has no trace. "
                "trace_without_trajectory=true records Harbor's phases alone.",
                topic="no trajectory",
            )
