"""The profile `fakes`: the fake Phoenix and the simulator, as containers."""

import json

from e2e.support.promise import check_promise
from e2e.support.readback import content

SCENARIO = {
    "name": "job",
    "max_retries": 1,
    "trajectory": {"turns": 3, "subagents": 1},
    "tasks": ["fix-build", "sort-logs", {"name": "release", "steps": ["build", "publish"]}],
    "trials": [
        {"task": "fix-build", "attempts": [{"error": "RuntimeError"}, {"reward": 0.5}]},
        {"task": "sort-logs", "attempts": [{"error": "AgentTimeoutError", "reward": 0}]},
    ],
}


def test_one_job_leaves_the_same_in_the_fake_and_in_the_real_phoenix(
    fake_containers, commands, client, client_for, dataset_name
):
    scenario = SCENARIO | {"dataset": {"name": dataset_name}}
    (commands.folder / "scenario.json").write_text(json.dumps(scenario))
    fake = client_for(fake_containers.url)

    for folder, endpoint in [("fake", fake_containers.FAKE), ("real", fake_containers.REAL)]:
        arguments = ["scenario.json", "--folder", folder, "--plugin", "phoenix"]
        fake_containers.simulate(commands, *arguments, endpoint=endpoint)

    check_promise(fake, dataset_name, commands.folder / "fake/jobs/job")
    check_promise(client, dataset_name, commands.folder / "real/jobs/job")
    assert content(fake, dataset_name) == content(client, dataset_name)
