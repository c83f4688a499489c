"""One function for each shape of job. It draws the job, takes it through faults, and checks it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from phoenix_harbor_fakes.simulator import Dataset, Scenario, read_trials
from tests import random_jobs
from tests.promise import trial_id_of
from tests.schedules.checks import check_places, check_regraded_runs, groups_of
from tests.shards.sharding import Sharder

STRICTER = {"tests/test.sh": "#!/bin/sh\n# Stricter.\n"}


def plain(schedule):
    _one_job(schedule, random_jobs.random_scenario(schedule.draw))


def several_datasets(schedule):
    _one_job(schedule, random_jobs.random_datasets(schedule.draw))


def datasets_and_direct_tasks(schedule):
    _one_job(schedule, random_jobs.random_datasets_and_direct_tasks(schedule.draw))


def direct_tasks(schedule):
    _one_job(schedule, random_jobs.random_direct_tasks(schedule.draw))


def _one_job(schedule, scenario):
    job = schedule.survive(scenario)

    assert len(job.trials) == scenario.trial_count
    check_places(schedule, groups_of(job.trials))
    schedule.check_nothing_is_left(job)


def regrade_of_a_recorded_job(schedule):
    _regrade(schedule, schedule.record)


def regrade_of_an_unrecorded_job(schedule):
    _regrade(schedule, schedule.simulator.play_sync)


def _regrade(schedule, play_source):
    draw = schedule.draw
    first = random_jobs.random_job_of_any_sources(draw)
    tasks = [replace(task, regradable=True) for task in first.tasks]
    source = play_source(replace(first, tasks=tasks))
    originals = schedule.fake.runs
    again = Scenario(
        regrade_of=[source.folder],
        dataset=Dataset("stricter"),
        tasks=[replace(task, files=STRICTER) for task in tasks],
        trials=random_jobs.random_rules(draw, tasks, 1, random_jobs.random_grading),
        agents=first.agents,
        max_retries=draw.randint(0, 1),
        concurrency=draw.randint(1, 4),
    )

    job = schedule.survive(again)

    assert len(job.trials) == len(source.trials)
    check_places(schedule, _still_recorded(schedule, source, originals) + groups_of(job.trials))
    check_regraded_runs(schedule, job.trials, originals)
    schedule.check_nothing_is_left(job)


def _still_recorded(schedule, source, originals):
    kept = {trial_id_of(run) for run in originals if run not in schedule.deleted_runs}
    return groups_of(trial for trial in source.trials if trial.id in kept)


def merged_passes(schedule):
    draw, simulator = schedule.draw, schedule.simulator
    scenario = random_jobs.random_job_of_any_sources(draw)
    scenario = replace(scenario, agents=scenario.agents[:1])
    jobs = [simulator.play_sync(replace(scenario, interrupt=schedule.interrupt())) for _ in "12"]
    for _ in range(draw.randint(1, 3)):
        for job in jobs:
            # A pass with no finished trial is no part of a merge.
            while not read_trials(job.folder) or draw.random() < 0.3:
                schedule.resume(job, [])
        with schedule.trouble(after_meddling=True):
            schedule.try_to_ingest("--merge", simulator.jobs_folder)
    trials = [trial for job in jobs for trial in simulator.resume_sync(job).trials]

    schedule.ingest("--merge", simulator.jobs_folder)

    assert len(trials) == 2 * scenario.trial_count
    check_places(schedule, groups_of(trials))
    schedule.fake.requests.clear()
    schedule.ingest("--merge", simulator.jobs_folder)
    assert schedule.fake.requests.writes == []


def shards(schedule):
    draw, simulator = schedule.draw, schedule.simulator
    scenario = random_jobs.random_job_of_any_sources(draw)
    count = draw.randint(1, min(4, scenario.trial_count // len(scenario.agents)))
    sharder, whole = Sharder(simulator, schedule.fake.url), simulator.prepare(scenario)

    def attempt(number, plugins, interrupt, rerun):
        shard = sharder.prepared(number, interrupt)
        if not (shard.folder / "config.json").exists():
            return simulator.play_sync(shard, plugins, check=False)
        return simulator.resume_sync(
            shard.folder, plugins, filter_errors=rerun, interrupt=interrupt, check=False
        )

    with schedule.trouble():
        sharder.invoke(whole.config_path, count, "--retry-seconds", "0.1")
    sharder(whole, count)
    for _ in range(draw.randint(1, 3)):
        with schedule.trouble(after_meddling=True), ThreadPoolExecutor() as machines:
            attempts = [
                machines.submit(
                    attempt, n, schedule.plugins(), schedule.interrupt(), schedule.errors_to_rerun()
                )
                for n in draw.sample(range(1, count + 1), draw.randint(1, count))
            ]
        for one in attempts:
            one.result()
    sharder(whole, count)  # declares again what was deleted

    numbers = draw.sample(range(1, count + 1), count)
    jobs = [attempt(n, [schedule.record.plugin()], None, ["CancelledError"]) for n in numbers]

    assert [job.output for job in jobs] == [""] * count
    trials = [trial for job in jobs for trial in job.trials]
    assert len(trials) == scenario.trial_count
    check_places(schedule, groups_of(trials))
    schedule.check_nothing_is_left(*jobs)
