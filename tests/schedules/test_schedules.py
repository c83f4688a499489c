"""Draws a job of each shape, faults and kill points from a seed, and checks the promise."""

import random

import pytest

from phoenix_harbor_fakes.phoenix import FakePhoenix
from tests.schedules import shapes
from tests.schedules.schedule import Schedule

QUICK_SEEDS = {
    shapes.plain: 6,
    shapes.several_datasets: 2,
    shapes.datasets_and_direct_tasks: 2,
    shapes.direct_tasks: 2,
    shapes.regrade_of_a_recorded_job: 2,
    shapes.regrade_of_an_unrecorded_job: 1,
    shapes.diff: 2,
    shapes.merged_passes: 1,
    shapes.shards: 2,
}
ALL_SEEDS = 150


@pytest.mark.parametrize(
    ("shape", "seed"),
    [
        pytest.param(shape, seed, marks=[pytest.mark.slow] * (seed >= quick))
        for seed in range(ALL_SEEDS)
        for shape, quick in QUICK_SEEDS.items()
    ],
)
def test_the_promise_survives(simulator, shape, seed):
    draw = random.Random(f"{shape.__name__} {seed}")
    version, database = draw.choice(["15", "newest"]), draw.choice(["postgresql", "sqlite"])
    with FakePhoenix(version, database=database) as fake:
        shape(Schedule(draw, simulator, fake))
