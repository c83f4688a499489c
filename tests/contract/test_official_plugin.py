"""The Harbor plugin inside arize-phoenix-client records a real job, and replays it."""

from phoenix.client.harbor import PhoenixJobPlugin

from phoenix_harbor_fakes.simulator import Crash, Finish, Scenario, Trial
from tests.contract.client import data, eventually, unique


def test_the_official_plugin_records_a_job_once(phoenix, simulator):
    name = unique()
    scenario = Scenario(
        trials=[
            Trial("fix-build", attempts=[Finish(reward=1.0)]),
            Trial("sort-logs", attempts=[Crash("RuntimeError")]),
        ]
    )

    def plugins():
        return [PhoenixJobPlugin(dataset=name, endpoint=phoenix.url, api_key=phoenix.api_key)]

    job = simulator.play_sync(scenario, plugins())
    [dataset] = data(phoenix.get("/v1/datasets", name=name))
    [experiment] = data(phoenix.get(f"/v1/datasets/{dataset['id']}/experiments"))
    [finished] = [run for run in phoenix.runs(experiment["id"]) if run["error"] is None]
    eventually(lambda: phoenix.span_count(finished["trace_id"]))
    simulator.resume_sync(job, plugins())

    assert data(phoenix.get(f"/v1/datasets/{dataset['id']}/experiments")) == [experiment]
    assert (experiment["successful_run_count"], experiment["failed_run_count"]) == (1, 1)
    assert phoenix.annotations(finished["id"], "name score") == [
        {"name": "reward", "score": 1},
        {"name": "infra_ok", "score": 1},
    ]
