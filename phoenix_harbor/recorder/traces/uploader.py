"""Sends traces and confirms them: Phoenix accepts spans into memory, and a restart loses those."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

from phoenix_harbor.errors import NoAccess, PhoenixError, describe_bug
from phoenix_harbor.model.payloads import Score, Span
from phoenix_harbor.output.log import SEE_THE_LOG
from phoenix_harbor.phoenix.client import Phoenix
from phoenix_harbor.phoenix.routes.annotations import TraceScores
from phoenix_harbor.recorder.tally import TraceTally
from phoenix_harbor.recorder.traces.other_shards import OtherShards
from phoenix_harbor.recorder.traces.state import TraceState, state_of
from phoenix_harbor.recorder.workers import OffLoop, Workers

logger = logging.getLogger(__name__)

_SENDERS = 3
# Enough to keep Phoenix busy between checks, and far below its queue's 20,000.
_MOST_UNCONFIRMED = 1500
_MOST_OF_ALL_SHARDS = 8000
_FASTEST_SECONDS_PER_SPAN = 0.002
_SLOWEST_SECONDS_PER_SPAN = 0.015
_SPANS_IN_A_TRANSACTION = 1000
_FAILURES_THAT_MEAN_AN_OUTAGE = _SENDERS
_ID_BYTES = 8
_ANNOTATED_TOGETHER = 100


@dataclass(slots=True, eq=False, kw_only=True)
class Trace:
    """One trial's trace, and how far its upload has got."""

    id: str
    project: str
    spans: Callable[[], Iterable[Span]]  # reads the trial's folder, so waiting costs no memory
    tally: TraceTally
    on_stored: Callable[[], None] = lambda: None
    # The spans' ids, joined. Given only if Phoenix may have the trace, else learnt by sending.
    span_ids: bytes | None = None
    has_expired: Callable[[], Awaitable[bool]] | None = None
    adopted: bool = False
    of_a_shard: bool = False
    annotations: Sequence[Score] = ()
    stored: int = 0
    unconfirmed: int = 0
    sending: bool = False
    was_sent: bool = False
    first_sent: float | None = None
    last_sent: float = 0

    def state(self, stored: set[bytes]) -> TraceState:
        expected = set(map(bytes, batched(self.span_ids or b"", _ID_BYTES)))
        return state_of(self.id, expected, stored, adopted=self.adopted)

    @property
    def root_id(self) -> bytes:
        return (self.span_ids or b"")[-_ID_BYTES:]

    @property
    def size(self) -> int:
        return len(self.span_ids or b"") // _ID_BYTES

    @property
    def may_be_whole(self) -> bool:
        return not self.sending and (self.stored >= self.size or not self.was_sent)


class TraceUploader:
    """The queue of traces to send and confirm.

    It never raises: a trace that cannot be stored is set aside, and `problem` says why.
    """

    def __init__(
        self, phoenix: Phoenix, off_loop: OffLoop, *, dry_run: bool = False, shards: int = 1
    ) -> None:
        self.problem: str | None = None
        self._most_unconfirmed = min(_MOST_UNCONFIRMED, max(1, _MOST_OF_ALL_SHARDS // shards))
        self._phoenix = phoenix
        self._clock = phoenix.clock
        self._off_loop = off_loop
        self._dry_run = dry_run
        self._senders = Workers(self._send, _SENDERS)
        self._checker = Workers[None](self._check_until_all_stored, 1)
        self._watched: dict[str, Trace] = {}
        self._unannotated: list[Trace] = []
        self._set_aside: dict[Trace, None] = {}  # in the order in which to try them again
        self._checked = asyncio.Event()
        self._last_progress = self._clock.now()
        self._failures_in_a_row = 0
        self._other_shards = OtherShards(phoenix)
        self._seconds_in_line = 0.0  # how long a shard has seen none of its spans arrive

    def put(self, trace: Trace) -> None:
        trace.tally.total += 1
        if trace.span_ids is None:
            self._enqueue(trace)
        else:
            self._watch(trace)

    def retry_those_set_aside(self) -> None:
        self._failures_in_a_row = 0
        for trace in [trace for trace in self._set_aside if not trace.sending]:
            del self._set_aside[trace]
            trace.first_sent = None
            self._enqueue(trace)

    async def drain(self) -> None:
        while self._senders.busy or self._checker.busy:
            await asyncio.gather(self._senders.drain(), self._checker.drain())

    async def cancel(self) -> None:
        await asyncio.gather(self._senders.cancel(), self._checker.cancel())

    def _enqueue(self, trace: Trace) -> None:
        trace.sending = True
        self._senders.put(trace)

    def _watch(self, trace: Trace) -> None:
        if trace not in self._set_aside:
            self._watched[trace.id] = trace
            self._start_checking()

    def _start_checking(self) -> None:
        if not self._checker.busy:
            self._checker.put(None)

    async def _send(self, trace: Trace) -> None:
        try:
            if (stored := await self._spans_to_keep(trace)) is not None:
                await self._send_all_but(stored, trace)
            self._failures_in_a_row = 0
        except PhoenixError as error:
            # One failure may be about this trace alone. Several in a row are about all of them.
            self._failures_in_a_row += 1
            outage = self._failures_in_a_row >= _FAILURES_THAT_MEAN_AN_OUTAGE
            self._give_up([trace], str(error), waiting_too=outage or isinstance(error, NoAccess))
        except Exception as error:
            logger.exception("The trace %s could not be built", trace.id)
            self._give_up([trace], describe_bug(error, SEE_THE_LOG), waiting_too=False)
        trace.sending = False

    async def _spans_to_keep(self, trace: Trace) -> set[bytes] | None:
        """The stored spans that need no sending. None if there is nothing at all to send."""
        stored: set[bytes] = set()
        state = TraceState.LACKS_SPANS
        if trace.span_ids is not None:
            stored = await self._phoenix.span_ids(trace.id)
            state = trace.state(stored)
        if state is TraceState.WHOLE:
            self._finish(trace, stored)
            return None
        if not (stored or trace.was_sent) and trace.has_expired and await trace.has_expired():
            self._watched.pop(trace.id, None)
            trace.tally.expired += 1
            return None
        trace.tally.written += not trace.was_sent
        trace.was_sent = True
        if self._dry_run:
            self._watched.pop(trace.id, None)
            return None
        if state is TraceState.OUTDATED:
            logger.info("Replacing the trace %s, which an older release left half sent", trace.id)
            await self._phoenix.delete_trace(trace.id)
            stored = set()
        trace.stored = len(stored)
        return stored

    async def _send_all_but(self, stored: set[bytes], trace: Trace) -> None:
        ids = bytearray()

        def missing() -> Iterator[Span]:
            for span in trace.spans():
                ids.extend(span.id)
                if span.id not in stored:
                    yield span

        batches = self._phoenix.batches(trace.project, trace.id, missing())
        while batch := await self._off_loop(lambda: next(batches, None)):
            while self._unconfirmed() >= self._most_unconfirmed:
                self._checked.clear()
                await self._checked.wait()
            if trace in self._set_aside:
                return
            await self._phoenix.export(batch)
            trace.unconfirmed += batch.span_count
            trace.last_sent = self._clock.now()
            if trace.first_sent is None:
                trace.first_sent = trace.last_sent
            self._watch(trace)
        trace.span_ids = bytes(ids)
        self._watch(trace)

    async def _check_until_all_stored(self, _: None) -> None:
        while self._watched or self._unannotated:
            if not self._watched or len(self._unannotated) >= _ANNOTATED_TOGETHER:
                await self._annotate()
                continue
            began = self._clock.now()
            if any(trace.was_sent or trace.sending for trace in self._watched.values()):
                await self._clock.sleep(0.02 + self._pause())
            traces = list(self._watched.values())
            try:
                await self._count([trace for trace in traces if trace.was_sent])
                await self._recognise([t for t in traces if t.may_be_whole and not t.was_sent])
                await self._confirm([t for t in traces if t.may_be_whole and t.id in self._watched])
                await self._wait_in_line(began)
            except PhoenixError as error:
                self._give_up(traces, str(error), waiting_too=True)
                continue
            self._chase_missing([trace for trace in traces if trace.id in self._watched])
            self._checked.set()

    def _pause(self) -> float:
        """Each check costs Phoenix as much as a span, so ask no sooner than it could be done."""
        patience, now = self._phoenix.retry_seconds, self._clock.now()
        # Shards share Phoenix's queue. The longer ours have stood in it, the slower it moves.
        sent = (t.first_sent for t in self._watched.values() if t.of_a_shard and t.unconfirmed)
        age = now - min(filter(None, sent), default=now)
        behind_others = self._seconds_in_line / 2 or min(age / 2, patience / 12)
        return min(self._unconfirmed() * _FASTEST_SECONDS_PER_SPAN + behind_others, patience / 8)

    async def _count(self, traces: list[Trace]) -> None:
        """Counts show progress. They prove nothing, since a span may be someone else's."""
        counts = await self._phoenix.span_counts([trace.id for trace in traces])
        for trace in traces:
            if (count := counts[trace.id]) > trace.stored:
                trace.unconfirmed = max(0, trace.unconfirmed - (count - trace.stored))
                self._last_progress = self._clock.now()
            trace.stored = count

    async def _wait_in_line(self, round_began: float) -> None:
        """Time that Phoenix has spent on other shards' spans is no sign that ours are lost."""
        waiting = [t for t in self._watched.values() if t.of_a_shard and t.unconfirmed]
        if not waiting or self._last_progress > round_began:
            self._seconds_in_line = 0
            await self._other_shards.start_afresh({trace.project for trace in waiting})
            return
        self._seconds_in_line += self._clock.now() - round_began
        if self._seconds_in_line > 1:
            others = await self._other_shards.spans_since_last_look({t.project for t in waiting})
            since = max(self._last_progress, min(t.first_sent or 0 for t in waiting))
            self._last_progress = min(self._clock.now(), since + others * _SLOWEST_SECONDS_PER_SPAN)

    async def _recognise(self, traces: list[Trace]) -> None:
        """A trace is annotated only once it is confirmed, so its ids need not be read again."""
        scores = {trace.id: trace.annotations for trace in traces if trace.annotations}
        sizes = await self._phoenix.sizes_if_annotated(scores)
        for trace in traces:
            if sizes.get(trace.id) == trace.size and trace.id in self._watched:
                del self._watched[trace.id]
                trace.on_stored()
                trace.tally.stored += 1

    async def _confirm(self, traces: list[Trace]) -> None:
        by_project: dict[str, dict[str, Trace]] = defaultdict(dict)
        for trace in traces:
            by_project[trace.project][trace.id] = trace
        for project, group in by_project.items():
            found = await self._phoenix.span_ids_by_session(project, list(group))
            for trace in (trace for trace in group.values() if trace.id in found):
                is_open = trace.id in self._watched and not trace.sending
                if is_open and trace.state(found[trace.id]) is TraceState.WHOLE:
                    self._finish(trace, found[trace.id])

    def _finish(self, trace: Trace, stored: set[bytes]) -> None:
        trace.on_stored()
        self._watched.pop(trace.id, None)
        # One from an older release or the official plugin has another root, and is left alone.
        if trace.annotations and not self._dry_run and trace.root_id in stored:
            trace.unconfirmed = 0
            self._unannotated.append(trace)
            self._start_checking()
        else:
            trace.tally.stored += 1

    async def _annotate(self) -> None:
        """A trace counts as stored only once it has its annotations."""
        traces = self._unannotated.copy()
        wanted = [
            TraceScores(trace_id=t.id, root_id=t.root_id, scores=t.annotations, is_new=t.was_sent)
            for t in traces
        ]
        try:
            await self._phoenix.annotate(wanted)
        except PhoenixError as error:
            self._give_up(traces, f"Traces lack their rewards. {error}", waiting_too=False)
        else:
            for trace in traces:
                trace.tally.stored += 1
        del self._unannotated[: len(traces)]

    def _chase_missing(self, traces: list[Trace]) -> None:
        """While Phoenix stores anything, spans may still be queued. Silence means a loss."""
        now, patience = self._clock.now(), self._phoenix.retry_seconds
        of_others = _SPANS_IN_A_TRANSACTION * any(trace.of_a_shard for trace in traces)
        busy_seconds = 2 + (self._unconfirmed() + of_others) * _SLOWEST_SECONDS_PER_SPAN
        lost_after = min(busy_seconds, patience / 4 or busy_seconds)
        for trace in traces:
            first_sent = now if trace.first_sent is None else trace.first_sent
            if now - max(self._last_progress, first_sent) > patience + busy_seconds:
                problem = "Phoenix accepted spans but did not store them. Its log may say why."
                self._give_up([trace], problem, waiting_too=True)
                continue
            if now - max(self._last_progress, trace.last_sent) > lost_after:
                trace.unconfirmed = 0
            if not trace.sending and not trace.unconfirmed:
                self._enqueue(trace)

    def _unconfirmed(self) -> int:
        return sum(trace.unconfirmed for trace in self._watched.values())

    def _give_up(self, traces: list[Trace], problem: str, *, waiting_too: bool) -> None:
        logger.warning("Setting %d trace(s) aside. %s", len(traces), problem)
        self.problem = problem
        waiting = self._senders.take_waiting() if waiting_too else []
        for trace in waiting:
            trace.sending = False
        for trace in (*waiting, *traces):
            trace.unconfirmed = 0
            self._watched.pop(trace.id, None)
        # Those that only waited go first next time, so that a few bad ones cannot block them.
        self._set_aside = dict.fromkeys([*waiting, *self._set_aside, *traces])
        self._checked.set()
