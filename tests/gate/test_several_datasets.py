"""`gate` and `bisect` on a job whose two datasets hold tasks of the same names."""

import json
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from phoenix_harbor_fakes.simulator import (
    Agent,
    Dataset,
    Finish,
    Scenario,
    Trajectory,
    Trial,
    read_trials,
)
from tests.analysis.command import ask, paths, refusal, run

HOT = "agent.kwargs.temperature"
SHARED = list("abcd")
HARBOR = Path(sys.executable).with_name("harbor")


def job(name, kwargs=None, *, second="local", alone=False):
    """Only the tasks of `second` mind the heat."""
    source = "second" if second == "local" else None
    datasets = [Dataset("second", kind=second, tasks=SHARED), Dataset("first")]
    return Scenario(
        name=name,
        tasks=[*SHARED, "e"],
        dataset=datasets[0],
        more_datasets=[] if alone else datasets[1:],
        agents=[Agent("coder", kwargs=kwargs or {})],
        trials=[Trial("*", [Finish(0)], when={HOT: 1, "task.source": source})],
        trajectory=Trajectory(turns=1),
        repetitions=3,
    )


def places(trials):
    return Counter((trial.raw["source"], trial.task) for trial in trials)


def recorded_places(fake):
    names = {dataset.id: dataset.name for dataset in fake.datasets}
    return Counter((names[e.dataset_id], r.example_id) for e in fake.experiments for r in e.runs)


def fallen(answer):
    return {row["task"] for row in answer["broken_tasks"] + answer["fallen_tasks"]}


@pytest.fixture
def pair(simulator):
    scenarios = job("good"), job("bad", {"temperature": 1, "style": "brief"})
    return [simulator.play_sync(one).folder for one in scenarios]


def test_a_gate_tells_the_namesakes_apart(simulator, fake_phoenix):
    baseline = simulator.play_sync(job("main")).folder
    pull = simulator.prepare(job("pull", {"temperature": 1}))
    command = ("gate", baseline, "-c", pull.config_path, "--endpoint", fake_phoenix.url)

    answer = ask(*command, "--yes", exit_code=1)

    ran = read_trials(pull.folder)
    assert fallen(answer) == {f"second/{trial.task}" for trial in ran if trial.reward == 0}
    assert not any("lacks" in note for note in answer["notes"])
    assert recorded_places(fake_phoenix) == places(ran)


def test_bisect_runs_only_the_namesakes_that_fell(pair, fake_phoenix):
    command = ("bisect", *pair, "--endpoint", fake_phoenix.url)
    planned = ask(*command)
    config = json.loads(Path(shlex.split(planned["next"])[-1]).read_text())
    assert [(Path(one["path"]).name, one["task_names"]) for one in config["datasets"]] == [
        ("second", SHARED)
    ]

    stopped = ask(*command, "--run", "--yes", "--max-trials", 4, exit_code=3)

    [probe] = stopped["jobs"]
    ran = places(read_trials(Path(probe["job"])))
    assert recorded_places(fake_phoenix) == ran
    assert (ran.total(), {source for source, _ in ran}) == (4, {"second"})
    assert "--dataset" in refusal(*command, "--tasks", ".")


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--dataset", "second")], ids=str)
def test_bisect_finds_the_culprit_and_finds_its_jobs_again(pair, fake_phoenix, flags):
    command = ("bisect", *pair, "--endpoint", fake_phoenix.url, *flags)

    answer = ask(*command, "--run", "--yes")

    assert paths(answer["culprits"]) == [HOT]
    assert {source for source, _ in recorded_places(fake_phoenix)} == {"second"}
    assert ask(*command)["jobs"] == answer["jobs"]


@pytest.mark.slow
@pytest.mark.parametrize("second", ["local", "direct"])
def test_users_can_run_each_of_bisects_jobs_themselves(simulator, second):
    kwargs = {"good": {}, "bad": {"temperature": 1, "style": "brief"}}
    pair = [simulator.play_sync(job(*one, second=second)).folder for one in kwargs.items()]

    while (answer := ask("bisect", *pair))["status"] == "planned":
        assert "all 36 trials" in answer["summary"]
        subprocess.run([HARBOR, *answer["next"].split()[1:]], check=True, capture_output=True)

    assert paths(answer["culprits"]) == [HOT]
    assert {one["trials"] for one in answer["jobs"]} == {36}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("main", "pull", "flags", "prefix"),
    [
        ({"alone": True}, {}, (), ""),
        ({}, {"alone": True}, (), "second/"),
        ({}, {}, ("--dataset", "second"), ""),
        ({"second": "direct"}, {"second": "direct"}, (), "harbor-tasks/a-and-3-more-"),
    ],
    ids=["baseline of one dataset", "job of one dataset", "one chosen", "direct tasks"],
)
def test_a_gate_pairs_a_task_with_that_of_its_own_dataset(
    simulator, fake_phoenix, main, pull, flags, prefix
):
    baseline = simulator.play_sync(job("main", **main)).folder
    candidate = simulator.prepare(job("pull", {"temperature": 1}, **pull))
    command = (
        "gate",
        baseline,
        "-c",
        candidate.config_path,
        "--endpoint",
        fake_phoenix.url,
        *flags,
    )
    run(*command, "--yes", "--max-trials", 1)
    assert len(read_trials(candidate.folder)) == 1

    answer = ask(*command, "--yes", exit_code=1)

    ran = read_trials(candidate.folder)
    assert {task[-1] for task in fallen(answer)} == {one.task for one in ran if one.reward == 0}
    assert all(task.startswith(prefix) and (prefix or task in SHARED) for task in fallen(answer))
    assert answer["trials"] == len(ran) == len(fake_phoenix.runs)
