import hashlib
import random
from datetime import UTC, datetime

import pytest

from phoenix_harbor.model.payloads import Score, Span, session_id_of
from phoenix_harbor.recorder.tally import TraceTally
from phoenix_harbor.recorder.traces.uploader import Trace, TraceUploader
from phoenix_harbor_fakes.phoenix import Drop, Status

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
ONE, TWO = "01" * 16, "02" * 16


def spans(trace_id, count, *, seed="new:{}", text=lambda number: "text"):
    """Children first, then the root, whose number is 1."""

    def span(number):
        return Span(
            id=hashlib.sha256(f"{trace_id}:{seed.format(number)}".encode()).digest()[:8],
            parent_id=b"" if number == 1 else span(1).id,
            name=f"span {number}",
            start=NOON,
            end=NOON,
            attributes={"output.value": text(number), "llm.token_count.prompt": number}
            | ({"session.id": session_id_of(trace_id)} if number == 1 else {}),
        )

    return [span(number) for number in (*range(2, count + 1), 1)]


def format_1_spans(count):
    return spans(ONE, count, seed="{}")


def noise(size):
    return random.Random(size).randbytes(size // 2).hex()


async def inline(function, *arguments):
    return function(*arguments)


@pytest.fixture
def upload(phoenix):
    async def run(*traces, resumed=False, shards=1, **fields):
        uploader, tally = TraceUploader(phoenix, inline, shards=shards), TraceTally()
        for trace_id, its_spans in traces:
            ids = b"".join(span.id for span in its_spans) if resumed else None
            uploader.put(
                Trace(
                    id=trace_id,
                    project="p",
                    spans=its_spans.copy,
                    tally=tally,
                    span_ids=ids,
                    **fields,
                )
            )
        await uploader.drain()
        return uploader, tally

    return run


@pytest.fixture
def already_stored(phoenix, fake):
    async def store(its_spans):
        for batch in phoenix.batches("p", ONE, its_spans):
            await phoenix.export(batch)
        fake.requests.clear()

    return store


def stored_ids(fake, trace_id=ONE):
    return sorted(span.span_id for span in fake.trace(trace_id).spans)


def ids(its_spans):
    return sorted(span.id.hex() for span in its_spans)


async def test_spans_that_a_restart_loses_are_sent_again(upload, fake):
    fake.span_queue.hold()
    lost = []

    def restart_midway(request):
        if not lost and fake.span_queue.waiting > 250:
            fake.span_queue.store(30)
            lost.append(fake.span_queue.waiting)
            fake.lose_memory()

    fake.faults.decide(restart_midway, "POST", "/graphql")

    _, tally = await upload((ONE, spans(ONE, 450)), (TWO, spans(TWO, 5)))

    assert lost[0] > 200
    assert (stored_ids(fake), len(fake.spans)) == (ids(spans(ONE, 450)), 455)
    assert tally == TraceTally(total=2, stored=2, written=2)


async def queue_another_shards_spans(phoenix, count):
    for batch in phoenix.batches("p", TWO, spans(TWO, count)):
        await phoenix.export(batch)


async def test_a_shard_waits_behind_other_shards_spans_and_sends_once(upload, phoenix, fake, clock):
    fake.span_queue.hold()
    await queue_another_shards_spans(phoenix, 3000)
    fake.requests.clear()

    def store_a_hundred_a_second(request):
        fake.span_queue.store(int(clock.seconds * 100) - len(fake.spans))

    fake.faults.decide(store_a_hundred_a_second, "POST", "/graphql")

    _, tally = await upload((ONE, spans(ONE, 40)), of_a_shard=True)

    assert (tally.stored, len(fake.requests.writes)) == (1, 1)
    assert len(fake.requests) < 40


async def test_a_shard_that_sees_spans_arrive_in_slow_bursts_sends_once(
    upload, phoenix, fake, clock
):
    fake.span_queue.hold()
    own = [(f"{n:032}", spans(f"{n:032}", 40)) for n in range(3, 6)]
    waiting_behind = iter([spans(TWO, 4000, seed=f"{n}:{{}}") for n in range(3)])
    export = phoenix.export

    async def export_behind_others(batch):
        for others in phoenix.batches("p", TWO, next(waiting_behind, [])):
            await export(others)
        sent.append(batch.trace_id)
        await export(batch)

    def store_a_thousand_every_fourteen_seconds(request):
        fake.span_queue.store(int(clock.seconds // 14) * 1000 - len(fake.spans))

    sent, phoenix.export = [], export_behind_others
    fake.faults.decide(store_a_thousand_every_fourteen_seconds, "POST", "/graphql")

    _, tally = await upload(*own, of_a_shard=True)

    assert (tally.stored, sorted(sent)) == (3, [trace_id for trace_id, _ in own])


async def test_a_trickle_of_other_shards_spans_does_not_hide_a_loss(upload, phoenix, fake, clock):
    fake.span_queue.hold()
    await queue_another_shards_spans(phoenix, 1000)
    fake.requests.clear()

    def trickle_until_sent_again(request):
        if len(fake.requests.writes) > 1:
            fake.span_queue.release()
        fake.span_queue.store(5)

    fake.faults.decide(trickle_until_sent_again, "POST", "/graphql")

    _, tally = await upload((ONE, spans(ONE, 40)), of_a_shard=True)

    assert (tally.stored, clock.seconds < 60) == (1, True)


@pytest.mark.parametrize(("shards", "most"), [(1, 1500), (16, 500)])
async def test_unconfirmed_spans_are_bounded(upload, fake, shards, most):
    fake.span_queue.hold()
    backlog = []

    def store_on_every_third_check(request):
        backlog.append(fake.span_queue.waiting)
        if len(backlog) % 3 == 0:
            fake.span_queue.store(fake.span_queue.waiting)

    fake.faults.decide(store_on_every_third_check, "POST", "/graphql")

    _, tally = await upload((ONE, spans(ONE, 2500)), shards=shards)

    assert most <= max(backlog) <= most + 200
    assert (tally.stored, len(fake.spans)) == (1, 2500)


async def test_spans_that_are_never_stored_are_given_up_after_the_patience(upload, fake, clock):
    fake.span_queue.hold()

    uploader, tally = await upload((ONE, spans(ONE, 3)))

    assert (tally.missing, 120 < clock.seconds < 130) == (1, True)
    assert "accepted spans but did not store them" in uploader.problem


async def test_traces_set_aside_in_an_outage_are_sent_once_it_is_over(upload, fake):
    with fake.faults.outage(Drop()):
        uploader, tally = await upload(*((f"{n:032}", spans(f"{n:032}", 2)) for n in range(1, 9)))
    assert tally.missing == 8

    uploader.retry_those_set_aside()
    await uploader.drain()

    assert (tally.missing, len(fake.traces)) == (0, 8)


@pytest.mark.parametrize("status", [403, 500])
async def test_a_trace_that_is_always_refused_costs_no_other(upload, fake, status):
    fake.faults.decide(lambda r: Status(status) if b"/etc/passwd" in r.content else None, "POST")
    others = [(f"{n:032}", spans(f"{n:032}", 2)) for n in range(2, 9)]

    _, tally = await upload((ONE, spans(ONE, 2, text=lambda _: "cat /etc/passwd")), *others)

    assert (tally.stored, tally.missing, len(fake.traces)) == (7, 1, 7)


async def test_a_whole_trace_is_confirmed_with_one_read(upload, already_stored, fake):
    await already_stored(spans(ONE, 5))

    _, tally = await upload((ONE, spans(ONE, 5)), resumed=True)

    assert (tally, len(fake.requests)) == (TraceTally(total=1, stored=1), 1)


async def test_a_trace_that_was_confirmed_before_takes_one_read(upload, fake):
    scores = [Score(name="reward", value=1)]
    await upload((ONE, spans(ONE, 5)), annotations=scores)
    fake.requests.clear()

    _, tally = await upload((ONE, spans(ONE, 5)), resumed=True, annotations=scores)

    assert (tally, len(fake.requests)) == (TraceTally(total=1, stored=1), 1)


@pytest.mark.parametrize(("size", "names"), [(6, ["reward"]), (5, ["reward", "usd_cost"])])
async def test_an_annotated_trace_still_gets_what_it_lacks(upload, fake, size, names):
    await upload((ONE, spans(ONE, 5)), annotations=[Score(name="reward", value=1)])

    scores = [Score(name=name, value=1) for name in names]
    await upload((ONE, spans(ONE, size)), resumed=True, annotations=scores)

    assert stored_ids(fake) == ids(spans(ONE, size))
    assert sorted(note.name for note in fake.trace(ONE).annotations) == names


async def test_a_stranger_among_the_spans_does_not_hide_a_missing_one(upload, already_stored, fake):
    [stranger, _] = spans(ONE, 2, seed="other:{}")
    await already_stored([stranger, *spans(ONE, 5)[1:]])

    await upload((ONE, spans(ONE, 5)), resumed=True)

    assert stored_ids(fake) == ids([stranger, *spans(ONE, 5)])


async def test_a_whole_trace_of_format_1_is_left_as_it_is(upload, already_stored, fake):
    await already_stored(format_1_spans(7))

    _, tally = await upload((ONE, spans(ONE, 5)), resumed=True)

    assert (tally.stored, fake.requests.writes) == (1, [])


@pytest.mark.parametrize(
    "part",
    [format_1_spans(7)[:4], format_1_spans(7)[2:], format_1_spans(7)[:1] + spans(ONE, 5)],
    ids=["no root", "a gap", "mixed"],
)
async def test_a_part_of_a_format_1_trace_is_replaced(upload, already_stored, fake, part):
    await already_stored(part)

    _, tally = await upload((ONE, spans(ONE, 5)), resumed=True)

    assert (stored_ids(fake), tally.stored) == (ids(spans(ONE, 5)), 1)


async def test_the_official_plugins_trace_is_not_doubled(upload, already_stored, fake):
    await already_stored(spans(ONE, 3, seed="official:{}"))

    _, tally = await upload((ONE, spans(ONE, 5)), resumed=True, adopted=True)

    assert (tally.stored, fake.requests.writes) == (1, [])


async def test_behind_a_size_limit_only_a_span_that_cannot_fit_alone_is_shortened(upload, fake):
    limit = fake.faults.limit_body(50_000)
    texts = {number: noise(300_000 if number == 7 else 20_000 + number) for number in range(1, 21)}

    _, tally = await upload((ONE, spans(ONE, 20, text=texts.get)))

    stored = {
        s.attributes["llm.token_count.prompt"]: s.attributes["output.value"] for s in fake.spans
    }
    cut, whole = stored.pop(7), texts.pop(7)
    assert (stored, tally.stored) == (texts, 1)
    assert "characters left out: too large for Phoenix's gateway]" in cut
    assert (cut[:25_000], cut[-25_000:]) == (whole[:25_000], whole[-25_000:])
    assert limit.fired < 12


async def test_a_span_of_very_many_short_texts_keeps_its_numbers(upload, fake):
    fake.faults.limit_body(5_000)
    [span] = spans(ONE, 1)
    span.attributes |= {f"llm.input_messages.{n}.message.content": noise(n) for n in range(50, 190)}

    await upload((ONE, [span]))

    assert fake.spans[0].attributes["llm.token_count.prompt"] == 1
    assert "too large for Phoenix's gateway" in fake.spans[0].attributes["output.value"]
