import time
from concurrent.futures import ThreadPoolExecutor

from phoenix_harbor_fakes.simulator import Crash, Finish, Scenario, Trial
from tests.promise import check_promise


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_it_records_trials_as_they_settle_and_never_a_try_that_is_retried(
    simulator, ingest, fake_phoenix
):
    scenario = Scenario(
        max_retries=1,
        trials=[Trial("a"), Trial("b", [Crash(), Finish(gate="retry")]), Trial("c", [Crash()])],
    )
    harbor = simulator.start(scenario)
    simulator.gate("retry").wait()

    with ThreadPoolExecutor() as pool:
        watching = pool.submit(ingest, harbor.folder, "--watch")
        wait_until(lambda: fake_phoenix.traces)
        early = [run.example_id for run in fake_phoenix.runs]
        simulator.gate("retry").release()
        code, report = watching.result()

    assert (code, early, report["experiments"][0]["runs"]) == (0, ["a"], 3)
    check_promise(fake_phoenix, harbor.wait())
    assert len(fake_phoenix.requests.matching("POST", "*/runs")) == 3


def test_it_ends_when_harbor_is_killed(simulator, ingest, fake_phoenix):
    harbor = simulator.start(
        Scenario(trials=[Trial("a"), Trial("b", [Finish(gate="held")])], concurrency=1)
    )
    simulator.gate("held").wait()

    with ThreadPoolExecutor() as pool:
        watching = pool.submit(ingest, harbor.folder, "--watch")
        wait_until(lambda: fake_phoenix.traces)
        harbor.kill()
        code, report = watching.result()

    assert (code, len(report["unfinished"]), fake_phoenix.scores()) == (0, 1, [("a", 1)])
