"""Two jobs that hold some of the same attempts."""

import random

import pytest

from phoenix_harbor.analysis.statistics.overlap import Sides
from phoenix_harbor.analysis.statistics.paired import paired_difference
from phoenix_harbor.analysis.verdict import judge


def test_reused_tasks_scale_the_interval_and_leave_the_p_value():
    before, after = {"a": [1, 1, 0, 1], "b": [1, 0, 1, 1]}, {"a": [0, 1, 0, 0], "b": [0, 0, 1, 0]}
    reused = {str(task): [1, 0, 1, 0] for task in range(6)}

    found = Sides(before | reused, after | reused, dict.fromkeys(reused, 4)).difference()

    alone = paired_difference(before, after)
    assert (found.tasks, found.p_value) == (8, alone.p_value)
    assert (found.low, found.delta, found.high) == pytest.approx(
        (alone.low / 4, alone.delta / 4, alone.high / 4)
    )


def test_a_regraded_fall_is_a_regression_if_the_reruns_cannot_make_up_for_it():
    before = {"regraded": [1, 1], "too": [1, 1], "rerun": [1, 1, 1]}
    after = before | {"regraded": [0, 0], "too": [0, 1]}

    found = judge(before, after, 0.03, {"regraded": 2, "too": 2})

    assert (found.verdict, found.shift.broken) == ("regression", ["regraded", "too"])
    assert found.shift.score.high < 0
    assert judge(before, after, 0.03).verdict == "inconclusive"


def test_attempts_are_lined_up_by_their_ids():
    sides = Sides.lined_up({"a": {"x": 1, "y": None, "z": 0}}, {"a": {"w": 0.5, "z": 0.25}})

    assert sides == Sides({"a": [0, 1, None]}, {"a": [0.25, 0.5]}, {"a": 1})


# For each task: the attempts that both jobs hold, A's own and B's own.
@pytest.mark.parametrize(
    "shape",
    [
        [(3, 0, 0)] * 15 + [(0, 3, 3)] * 5,
        [(2, 0, 2)] * 10,
        [(1, 2, 0)] * 10,
        [(4, 1, 1)] * 10,
        [(3, 0, 0)] * 5 + [(2, 0, 1)] * 3 + [(0, 3, 3)] * 3 + [(2, 1, 3)] * 3,
    ],
)
def test_the_interval_holds_zero_when_nothing_changed(shape):
    draw, misses, rounds = random.Random(1), 0, 300
    for _ in range(rounds):
        before, after, shared = {}, {}, {}
        for task, counts in zip("abcdefghijklmnopqrstuvwxyz", shape, strict=False):
            rate = draw.random()
            both, old, new = ([float(draw.random() < rate) for _ in range(n)] for n in counts)
            before[task], after[task], shared[task] = both + old, both + new, len(both)
        found = Sides(before, after, shared).difference()
        misses += not found.low <= 0 <= found.high
        assert (found.p_value < 0.05) == (not found.low <= 0 <= found.high)

    assert misses <= 0.05 * rounds
