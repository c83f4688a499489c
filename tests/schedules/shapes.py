"""One function for each shape of job. It draws the job, takes it through faults, and checks it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from phoenix_harbor_fakes.simulator import Dataset, Scenario, read_trials
from tests import random_jobs
from tests.promise import source_trial_id, task_id, trial_id_of
from tests.schedules.checks import as_reused, check_inherited_runs, check_places, groups_of
from tests.shards.sharding import Sharder

STRICTER = {"tests/test.sh": "#!/bin/sh\n# Stricter.\n"}
# By these versions after 1.0.0, a diff reuses, regrades or reruns a task's trials.
REUSED, REGRADED, RERUN = ["1.0.0", "1.0.1"], "1.1.0", "2.0.0"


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
    check_inherited_runs(schedule, job.trials, originals)
    schedule.check_nothing_is_left(job)


def diff(schedule):
    draw = schedule.draw
    # Harbor refuses a diff of two tasks with one name.
    layouts = [random_jobs.random_direct_tasks, random_jobs.random_datasets_with_no_shared_task]
    first = draw.choice([partial(random_jobs.random_scenario, names="abc"), *layouts])(draw)
    tasks = [replace(task, version="1.0.0", regradable=True) for task in first.tasks]
    play_source = draw.choice([schedule.record, schedule.record, schedule.simulator.play_sync])
    source = play_source(replace(first, tasks=tasks))
    originals = schedule.fake.runs
    versions = draw.sample([draw.choice(REUSED), REGRADED, RERUN], len(tasks))
    tasks = [replace(task, version=one) for task, one in zip(tasks, versions, strict=True)]
    rules = random_jobs.random_rules(draw, tasks, first.repetitions)

    job = schedule.survive(replace(first, tasks=tasks, trials=rules, diff_against=[source.folder]))

    kept = {task.name for task in tasks if task.version in REUSED}
    attempts = [one for one in source.trials if task_id(one) in kept and one.reward_valid]
    trials = [*job.trials, *map(as_reused, attempts)]
    assert len(trials) == first.trial_count
    check_places(schedule, _still_recorded(schedule, source, originals) + groups_of(trials))
    check_inherited_runs(schedule, filter(source_trial_id, trials), originals)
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
