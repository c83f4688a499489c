"""In-process jobs treat plugins, signals and resumes as the command does."""

import asyncio
import gc
import socket
import threading
from dataclasses import replace

import pytest
from filelock import FileLock
from harbor.trial.hooks import TrialEvent
from hypothesis import given, settings
from hypothesis import strategies as st

from phoenix_harbor_fakes.simulator import (
    Cancel,
    Crash,
    Dataset,
    Finish,
    JobFailed,
    Kill,
    Scenario,
    Simulator,
    Trial,
    read_trials,
)

ONE_BY_ONE = Scenario(tasks=["a", "b", "c"], dataset=Dataset(kind="direct"), concurrency=1)


class Raises:
    def __init__(self, where, error):
        self.where, self.error = where, error

    async def on_job_start(self, job):
        job.add_hook(TrialEvent.END, lambda _: self.reach("hook"))
        await self.reach("start")

    async def on_job_end(self, result):
        await self.reach("end")

    async def reach(self, where):
        if where == self.where:
            raise self.error


class Flushes:
    """Holds a lock, and has a background task that cleans up if it gets the chance."""

    def __init__(self):
        self.flushed = []

    async def on_job_start(self, job):
        self.lock = FileLock(job.job_dir / "plugin.lock", timeout=0, thread_local=False)
        self.lock.acquire()
        self.task = asyncio.create_task(self.work(self.flushed))

    async def work(self, flushed):
        try:
            await asyncio.Future()
        finally:
            flushed.append(True)
            self.lock.release()

    async def on_job_end(self, result):
        pass


@pytest.mark.parametrize(("where", "finished"), [("start", 0), ("end", 3)])
async def test_a_plugins_system_exit_fails_the_job_with_its_text(simulator, where, finished):
    with pytest.raises(JobFailed, match=r"^No key\.$") as failure:
        await simulator.play(ONE_BY_ONE, [Raises(where, SystemExit("No key."))])

    result = failure.value.result
    assert (result.exit_code, len(result.trials)) == (1, finished)


@pytest.mark.parametrize("error", [SystemExit("stop"), OSError("stop")])
def test_a_failing_hook_stops_the_job(simulator, witness, error):
    job = simulator.play_sync(ONE_BY_ONE, [Raises("hook", error), witness], check=False)

    assert (job.exit_code, witness.job_ended) == (1, False)
    assert "stop" in job.output


def test_an_ordinary_error_at_the_end_is_swallowed(simulator, witness):
    job = simulator.play_sync(ONE_BY_ONE, [Raises("end", OSError()), witness])

    assert (job.exit_code, witness.job_ended) == (0, True)


def test_ctrl_c_lets_a_plugin_flush_and_a_resume_finishes(simulator, witness):
    plugin = Flushes()

    job = simulator.play_sync(replace(ONE_BY_ONE, interrupt=Cancel("b")), [plugin, witness])

    assert [(t.task, t.exception) for t in job.trials] == [("a", None), ("b", "CancelledError")]
    assert (job.exit_code, plugin.flushed, witness.job_ended) == (130, [True], False)
    assert simulator.resume_sync(job).rewards() == [("a", 1), ("b", 1), ("c", 1)]


@pytest.mark.parametrize(
    ("moment", "kept"), [("start", "a"), ("agent", "a"), ("verifier", "a"), ("end", "ab")]
)
def test_a_kill_stops_everything_dead(simulator, moment, kept):
    plugin = Flushes()
    flushed, threads = plugin.flushed, set(threading.enumerate())

    job = simulator.play_sync(replace(ONE_BY_ONE, interrupt=Kill("b", moment=moment)), [plugin])
    del plugin
    gc.collect()

    assert (job.exit_code, flushed) == (-9, [])
    assert [trial.task for trial in read_trials(job.folder)] == list(kept)
    for thread in set(threading.enumerate()) - threads:
        thread.join(timeout=30)
        assert not thread.is_alive()
    resumed = simulator.resume_sync(job, [Flushes()])  # it needs the dead plugin's lock
    assert resumed.id == job.id
    assert [trial.id for trial in resumed.trials[: len(kept)]] == [t.id for t in job.trials]
    assert len(resumed.trials) == 3


def test_a_kill_closes_the_jobs_connections(simulator):
    class Connects(Flushes):
        async def on_job_start(self, job):
            self.streams = await asyncio.open_connection(sock=theirs)

    ours, theirs = socket.socketpair()
    with ours:
        simulator.play_sync(replace(ONE_BY_ONE, interrupt=Kill()), [Connects()])

        ours.setblocking(False)
        assert ours.recv(1) == b""


interrupts = st.builds(
    lambda kind, nth, moment: kind(nth=nth, moment=moment),
    st.sampled_from([Kill, Cancel]),
    st.integers(1, 4),
    st.sampled_from(["start", "agent", "verifier", "end"]),
)


@settings(max_examples=8, deadline=None)
@given(first=interrupts, second=interrupts, concurrency=st.integers(1, 4))
def test_each_repetition_is_played_once_through_any_interrupts(
    tmp_path_factory, first, second, concurrency
):
    rules = [Trial("a", [Crash()] * (n % 2) + [Finish(n)], repetition=n) for n in (1, 2, 3, 4)]
    scenario = Scenario(
        trials=rules, repetitions=4, max_retries=1, concurrency=concurrency, interrupt=first
    )

    with Simulator(tmp_path_factory.mktemp("job")) as simulator:
        job = simulator.play_sync(scenario)
        simulator.resume_sync(job, interrupt=second)
        final = simulator.resume_sync(job, filter_errors=["CancelledError", "RuntimeError"])

    assert sorted(trial.reward for trial in final.trials) == [1, 2, 3, 4]


def test_a_moved_job_resumes_with_its_own_script(simulator, tmp_path, harbor_minor):
    if harbor_minor == 21:
        pytest.skip("This Harbor resumes a job only where it began.")
    rules = [Trial("a", [Crash("OSError")], rerun=[Finish(0.5)]), Trial("b", [Crash("KeyError")])]
    job = simulator.play_sync(Scenario(trials=rules))
    simulator.prepare(Scenario(tasks=["a", "b"]))

    resumed = simulator.resume_sync(
        job.folder.rename(tmp_path / "moved"), filter_errors=["OSError"]
    )

    assert resumed.rewards() == [("a", 0.5), ("b", None)]
    assert resumed.trial("b").id == job.trial("b").id


def test_a_resume_can_bring_another_script(simulator):
    job = simulator.play_sync(replace(ONE_BY_ONE, interrupt=Kill("b")))

    resumed = simulator.resume_sync(
        job, scenario=replace(ONE_BY_ONE, trials=[Trial("*", [Finish(0)])])
    )

    assert resumed.rewards() == [("a", 1), ("b", 0), ("c", 0)]


async def test_a_gate_holds_a_trial_until_it_is_released(simulator, witness):
    scenario = replace(ONE_BY_ONE, trials=[Trial("b", [Finish(gate="held")])])
    playing = asyncio.create_task(simulator.play(scenario, [witness]))

    await simulator.gate("held").reached()
    assert [event.task_name for event in witness.ended] == ["a"]
    simulator.gate("held").release()

    assert len((await playing).trials) == 3


async def test_cancelling_the_call_is_a_ctrl_c(simulator):
    job = simulator.prepare(Scenario(trials=[Trial("a", [Finish(gate="held")])]))
    playing = asyncio.create_task(simulator.play(job))
    await simulator.gate("held").reached()

    playing.cancel()

    with pytest.raises(asyncio.CancelledError):
        await playing
    assert [trial.exception for trial in read_trials(job.folder)] == ["CancelledError"]


async def test_closing_the_simulator_kills_a_job_that_still_runs(simulator):
    scenario = Scenario(trials=[Trial("a", [Finish(gate="held")])])
    playing = asyncio.create_task(simulator.play(scenario))
    await simulator.gate("held").reached()

    simulator.close()

    assert (await playing).exit_code == -9


def test_a_gate_that_no_trial_comes_to_says_so(simulator):
    with pytest.raises(TimeoutError, match="gate 'typo'"):
        simulator.gate("typo").wait(timeout=0)
