"""The real `harbor` command on its real Docker sandbox."""

import json
from collections import defaultdict

import pytest

from e2e.support.readback import recorded_runs
from e2e.support.sandbox import ATIF_AGENT, trial_results


def run_job(commands, tasks, *agents):
    config = {"agents": [{"name": agent} for agent in agents], "job_name": "job"}
    (commands.folder / "job.json").write_text(json.dumps(config))
    plugin = ["--plugin", "phoenix"]
    commands.harbor("run", "--config", "job.json", "--path", tasks.folder, "--yes", *plugin)
    return commands.folder / "jobs" / "job"


def test_oracle_solves_and_nop_does_not(commands, sandbox_tasks, client, dataset_name):
    sandbox_tasks.single_step("one")
    sandbox_tasks.multi_step("two", ["a", "b"])

    job = run_job(commands, sandbox_tasks, "oracle", "nop")

    results = trial_results(job)
    assert {key: result["verifier_result"]["rewards"] for key, result in results.items()} == {
        ("oracle", "one"): {"reward": 1},
        ("oracle", "two"): {"reward": 1},
        ("nop", "one"): {"reward": 0},
        ("nop", "two"): {"reward": 0},
    }
    experiments = defaultdict(dict)
    for run in recorded_runs(client, dataset_name):
        experiments[run.experiment_id][run.task] = run.scores
    assert sorted(experiments.values(), key=lambda scores: scores["one"]["reward"]) == [
        {
            "one": {"infra_ok": 1, "reward": earned},
            "two": {"infra_ok": 1} | dict.fromkeys(["reward", "a.reward", "b.reward"], earned),
        }
        for earned in (0, 1)
    ]


@pytest.mark.matrix
def test_an_agent_writes_atif_with_no_network(commands, sandbox_tasks, client, dataset_name):
    sandbox_tasks.single_step("alone", offline=True)

    job = run_job(commands, sandbox_tasks, ATIF_AGENT)

    assert trial_results(job)["atif-agent", "alone"]["verifier_result"]["rewards"] == {"reward": 1}
    (trajectory,) = job.glob("*/agent/trajectory.json")
    report = json.loads(trajectory.read_text())["steps"][-1]["message"]
    assert report == "Interfaces: lo. Phoenix variables: 0."
    (run,) = recorded_runs(client, dataset_name)
    assert run.output == {"messages": [{"role": "assistant", "content": report}]}
    assert run.scores == {"infra_ok": 1, "reward": 1}
    assert {"harbor.trial alone", "atif-agent", "shell", "write"} <= set(run.span_names)
