"""The profile `fakes`: the fake Phoenix and the simulator, as containers."""

import json

from e2e.support.sandbox import trial_results

SCENARIO = {
    "trials": [
        {"task": "fix-build", "attempts": [{"reward": 1}]},
        {"task": "sort-logs", "attempts": [{"reward": 0}]},
    ]
}


def test_the_fake_serves_the_official_client(fake_containers, client_for, dataset_name):
    client = client_for(fake_containers.url)

    client.datasets.create_dataset(name=dataset_name, inputs=[{"animal": "heron"}])

    (example,) = client.datasets.get_dataset(dataset=dataset_name).examples
    assert example["input"] == {"animal": "heron"}


def test_the_simulator_leaves_a_job_folder_on_the_host(fake_containers, commands):
    (commands.folder / "scenario.json").write_text(json.dumps(SCENARIO))

    fake_containers.simulate(commands, "scenario.json", "--folder", "played")

    (job,) = commands.folder.glob("played/jobs/*")
    rewards = {
        task: result["verifier_result"]["rewards"]["reward"]
        for (_, task), result in trial_results(job).items()
    }
    assert rewards == {"fix-build": 1, "sort-logs": 0}
