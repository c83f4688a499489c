"""An unreliable network between the job and a healthy Phoenix."""

from e2e.support.commands import pointing_at
from e2e.support.promise import check_promise
from e2e.support.readback import recorded_experiments, version_ids
from phoenix_harbor_fakes.phoenix import Drop, LoseReply, Status
from phoenix_harbor_fakes.simulator import Crash, Scenario, Trial

FAULTS = [Status(429, retry_after=0), Status(502), Status(503), Drop(), LoseReply()]
WRITES = ["/v1/datasets/upload", "*/experiments", "*/runs", "*_evaluations", "/v1/traces"]


def test_a_quarter_of_requests_fail_and_nothing_is_doubled(jobs, client, proxy, dataset_name):
    lost = [proxy.faults.inject(LoseReply(), "POST", path) for path in WRITES]
    proxy.faults.randomly(FAULTS, probability=0.25, seed=3)
    scenario = Scenario(tasks=["a", "b", "c"], trials=[Trial("c", [Crash()])], repetitions=4)

    job = jobs.run(scenario, env=pointing_at(proxy))

    check_promise(client, dataset_name, job.folder)
    assert len(recorded_experiments(client, dataset_name)) == 1
    assert len(version_ids(client, dataset_name)) == 1
    assert [rule.fired for rule in lost] == [1] * len(WRITES)
    assert {exchange.fault for exchange in proxy.requests} == {None, *FAULTS}
