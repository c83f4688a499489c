import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.traces.atif import agent, atif, named, of_kind


def at(clock):
    return datetime.fromisoformat(f"2026-01-01T{clock}").replace(tzinfo=UTC)


def stamped(*clocks):
    return atif(*(agent("", [("a", "ls")], timestamp=c and f"2026-01-01T{c}") for c in clocks))


def iterations(trace):
    return [span for span in of_kind(trace, "CHAIN") if span.name.startswith("iteration")]


@pytest.mark.parametrize(
    "clocks",
    [
        (None, None, None),
        ("10:02:00Z",) * 3,
        (None, "10:02:00Z", None),
        ("10:09:00Z", "10:02:00Z", "nonsense"),
    ],
    ids=["missing", "equal", "partly missing", "backwards"],
)
def test_steps_keep_their_order_and_get_no_duration(traced, clocks):
    trace = traced(stamped(*clocks))

    starts = [span.start_time for span in iterations(trace)]
    assert starts == sorted(set(starts))
    assert starts[-1] - starts[0] < timedelta(milliseconds=1)
    instants = [*iterations(trace), *of_kind(trace, "LLM"), *of_kind(trace, "TOOL")]
    assert {span.end_time - span.start_time for span in instants} == {timedelta(0)}


def test_harbor_times_the_trial_and_the_agent(traced):
    inside, outside = traced(stamped("10:02:00Z", "12:03:00+02:00")), traced(stamped("23:00:00Z"))

    assert [span.start_time for span in iterations(inside)] == [at("10:02"), at("10:03")]
    assert (named(inside, "coder").start_time, named(inside, "coder").end_time) == (
        at("10:01"),
        at("10:50"),
    )
    assert (outside.roots[0].start_time, outside.roots[0].end_time) == (at("10:00"), at("11:00"))


def test_a_time_with_no_zone_is_utc_on_every_machine(traced, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "XXX-8")
        time.tzset()
        trace = traced(stamped("10:02:00"))
    time.tzset()

    assert iterations(trace)[0].start_time == at("10:02")
