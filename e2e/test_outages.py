"""Phoenix fails in the middle of a job. The job goes on, and nothing is lost or doubled."""

from contextlib import contextmanager

import pytest

from devtools.proxy import Proxy
from e2e.support.commands import pointing_at
from e2e.support.promise import check_promise
from e2e.support.readback import recorded_runs
from e2e.support.waiting import wait_for
from phoenix_harbor_fakes.simulator import Finish, Scenario, Trial, read_trials

PSQL = ["psql", "--username", "postgres", "--no-align", "--tuples-only", "--command"]
SPAN_LOCKS = "from pg_locks where relation = 'spans'::regclass"
# The job is held at its second trial, and again at its last.
SCENARIO = Scenario(
    tasks=["a"],
    repetitions=4,
    concurrency=1,
    trials=[
        Trial("a", [Finish(0.2, gate="second")], repetition=2),
        Trial("a", [Finish(0.4, gate="last")], repetition=4),
    ],
)


@pytest.fixture
def client(client_for, disposable_phoenix):
    return client_for(disposable_phoenix.url)


@pytest.fixture
def start_job(jobs, client, dataset_name):
    """The job is running, with one trial in Phoenix."""

    def first_trace():
        return any(run.spans for run in recorded_runs(client, dataset_name))

    def start(server):
        job = jobs.start(SCENARIO, env=pointing_at(server))
        jobs.simulator.gate("second").wait(180)
        wait_for("the first trace", first_trace)
        return job

    return start


def play_two_trials(jobs):
    jobs.simulator.gate("second").release()
    jobs.simulator.gate("last").wait()


def finish(jobs, job):
    jobs.simulator.gate("last").release()
    job.command.wait()
    assert len(read_trials(job.folder)) == 4


@contextmanager
def spans_stuck_in_the_queue(phoenix):
    """Phoenix accepts spans and cannot store them. Yields a wait for that to happen."""
    postgres = phoenix.container("postgres")
    hold = "lock table spans in exclusive mode; select pg_sleep(600)"
    holder = f"{SPAN_LOCKS} and mode = 'ExclusiveLock' and granted"

    def rows(query):
        return postgres.exec_run([*PSQL, query], stderr=False).output.strip()

    postgres.exec_run([*PSQL, hold], detach=True)
    try:
        wait_for("the lock", lambda: rows(f"select pid {holder}"))
        yield lambda: wait_for("a span", lambda: rows(f"select pid {SPAN_LOCKS} and not granted"))
    finally:
        rows(f"select pg_terminate_backend(pid) {holder}")


@pytest.mark.parametrize("harm", ["kill", "restart_postgres"])
def test_spans_that_were_accepted_and_then_lost_are_sent_again(
    jobs, start_job, disposable_phoenix, client, dataset_name, harm
):
    job = start_job(disposable_phoenix)

    with spans_stuck_in_the_queue(disposable_phoenix) as until_one_is_stuck:
        play_two_trials(jobs)
        until_one_is_stuck()
        getattr(disposable_phoenix, harm)()
    disposable_phoenix.mend()

    finish(jobs, job)
    check_promise(client, dataset_name, job.folder)


@pytest.mark.parametrize("harm", ["pause", "disconnect"])
def test_trials_go_on_while_phoenix_is_out_of_reach(
    jobs, start_job, disposable_phoenix, client, dataset_name, harm
):
    with Proxy(disposable_phoenix.url) as proxy:
        job = start_job(proxy)

        getattr(disposable_phoenix, harm)()
        during_the_outage = proxy.faults.decide(lambda _: None)
        play_two_trials(jobs)
        wait_for("a request that meets the outage", lambda: during_the_outage.seen)
        disposable_phoenix.mend()

        finish(jobs, job)
    check_promise(client, dataset_name, job.folder)
