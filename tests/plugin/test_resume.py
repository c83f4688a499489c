import json
import shutil
import signal
from dataclasses import replace

import pytest
from phoenix.client.harbor import PhoenixJobPlugin

from phoenix_harbor_fakes.phoenix import Status
from phoenix_harbor_fakes.simulator import (
    Cancel,
    Crash,
    Dataset,
    Finish,
    JobFailed,
    Kill,
    Scenario,
    Task,
    Timeout,
    Trial,
)
from tests.promise import check_promise

FOUR_ATTEMPTS = Scenario(
    repetitions=4,
    tasks=["a", "b"],
    trials=[Trial("*", [Finish(k / 10)], repetition=k) for k in (1, 2, 3, 4)],
)


def numbers(fake):
    return {
        r.evaluations["infra_ok"].metadata["harbor_trial_name"]: r.repetition_number
        for r in fake.runs
    }


def test_a_kill_a_move_and_a_resume_that_repeats_no_option(record, fake_phoenix, tmp_path):
    scenario = replace(FOUR_ATTEMPTS, interrupt=Kill(nth=6, moment="end"))
    killed = record(scenario, dataset="mine", experiment_name="named", usage_scores=True)
    planned = json.loads((killed.folder / "phoenix-harbor.json").read_text())["trials"]
    moved = killed.folder.rename(tmp_path / "elsewhere")

    record.resume(moved)

    [experiment] = fake_phoenix.experiments
    assert (fake_phoenix.datasets[0].name, experiment.name, len(experiment.runs)) == (
        "mine",
        "named",
        8,
    )
    assert all("cost_usd" in run.scores for run in experiment.runs)
    kept = {trial.name: planned[trial.name][1] for trial in killed.trials}
    assert kept.items() <= numbers(fake_phoenix).items()


@pytest.mark.parametrize("memo", ["kept", "deleted"])
def test_each_trial_once_and_then_a_replay_writes_nothing(record, fake_phoenix, memo):
    killed = record(replace(FOUR_ATTEMPTS, interrupt=Kill(nth=7)))
    if memo == "deleted":
        (killed.folder / "phoenix-harbor.json").unlink()

    job = record.resume(killed)

    check_promise(fake_phoenix, job)
    fake_phoenix.requests.clear()
    record.resume(job)
    assert fake_phoenix.requests.writes == []


def test_a_folder_name_with_spaces_around_it_resumes_into_the_same_dataset(record, fake_phoenix):
    record.resume(record(Scenario(tasks=["a"], dataset=Dataset(" suite "))))

    assert [dataset.name for dataset in fake_phoenix.datasets] == ["suite"]


def test_a_resume_that_harbor_refuses_records_nothing_from_the_edited_task(
    record, simulator, fake_phoenix
):
    job = record(Scenario(tasks=["a"]), fail_fast=False, trace_mode=None)
    fake_phoenix.reset()
    simulator.prepare(Scenario(tasks=[Task("a", instruction="Edited.")]))

    with pytest.raises(JobFailed):
        record.resume(job)

    assert fake_phoenix.runs == []


def test_the_memo_holds_no_secret_and_no_address(record, fake_phoenix):
    job = record(Scenario(tasks=["a"]), api_key="key-0123456789")

    memo = (job.folder / "phoenix-harbor.json").read_text()
    assert "key-0123456789" not in memo
    assert "127.0.0.1" not in memo
    assert json.loads(memo)["format"] == 1


def test_a_damaged_memo_is_named(record):
    job = record(Scenario(tasks=["a"]))
    (job.folder / "phoenix-harbor.json").write_text("{")

    with pytest.raises(JobFailed, match=r"phoenix-harbor\.json is not valid JSON.* Delete it"):
        record.resume(job)


def test_a_resume_stays_on_its_version_and_leaves_the_dataset_alone(
    record, simulator, fake_phoenix
):
    scenario = Scenario(tasks=["a", "b"], concurrency=1, interrupt=Kill(nth=2))
    killed = record(scenario)
    record(Scenario(tasks=[Task("a", instruction="Edited.")]))
    simulator.prepare(scenario)

    record.resume(killed)

    first, second = fake_phoenix.datasets[0].versions
    assert [e.version_id for e in fake_phoenix.experiments] == [first.id, second.id]
    assert sorted(run.example_id for run in fake_phoenix.experiments[0].runs) == ["a", "b"]


@pytest.mark.parametrize(
    "version", [pytest.param(v, marks=pytest.mark.fake_phoenix(v)) for v in ("15", "newest")]
)
def test_a_rerun_replaces_the_failed_run_its_scores_and_its_trace(record, fake_phoenix, version):
    trial = Trial("a", [Timeout({"reward": 0.5, "partial": 0.5})], rerun=[Finish({"other": 1})])
    job = record(Scenario(trials=[trial]))

    rerun = record.resume(job, filter_errors=["AgentTimeoutError"])

    check_promise(fake_phoenix, rerun)
    assert fake_phoenix.runs[0].scores.get("reward") is None


def test_a_rerun_that_dies_between_its_run_and_its_scores(record, fake_phoenix):
    job = record(Scenario(trials=[Trial("a", [Crash()], rerun=[Finish()])], trajectory=None))
    with (
        fake_phoenix.faults.inject(Status(400), "POST", "*_evaluations", nth=2, times=None),
        pytest.raises(JobFailed),
    ):
        record.resume(job, filter_errors=["RuntimeError"])

    check_promise(fake_phoenix, record.resume(job))


@pytest.mark.parametrize("trace_mode", ["atif", None])
def test_another_trials_successful_run_is_a_conflict(record, fake_phoenix, trace_mode):
    job = record(Scenario(tasks=["a"]), trace_mode=trace_mode)
    old = job.trial("a")
    shutil.rmtree(old.folder)
    fake_phoenix.requests.clear()

    with pytest.raises(JobFailed) as failure:
        record.resume(job)

    message = str(failure.value)
    assert f"of trial {old.id}, but the job folder has trial a__" in message
    assert "Start a new job, or delete the experiment" in message
    assert fake_phoenix.requests.writes == []


def test_a_run_is_recognised_when_masking_has_changed_its_output(record, fake_phoenix, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "tok-55512345")
    job = record(
        Scenario(trials=[Trial("a", [Finish(text="I saw tok-55512345")])]), trace_mode=None
    )
    monkeypatch.delenv("SERVICE_TOKEN")
    fake_phoenix.requests.clear()

    record.resume(job)

    assert fake_phoenix.requests.writes == []


@pytest.mark.parametrize("trajectory", [{}, {"trajectory": None}], ids=["traced", "untraced"])
def test_a_job_begun_with_the_official_plugin_continues(
    record, simulator, fake_phoenix, trajectory
):
    scenario = replace(FOUR_ATTEMPTS, concurrency=1, interrupt=Kill(nth=6), **trajectory)
    killed = simulator.play_sync(scenario, [PhoenixJobPlugin(endpoint=fake_phoenix.url)])
    runs, traces = fake_phoenix.runs, fake_phoenix.traces
    assert len(runs) == 5

    job = record.resume(killed)

    [experiment] = fake_phoenix.experiments
    stated = [run.evaluations["reward"].metadata["harbor_trial_id"] for run in experiment.runs]
    assert sorted(stated) == sorted(trial.id for trial in job.trials)
    assert (fake_phoenix.runs[:5], fake_phoenix.traces[: len(traces)]) == (runs, traces)
    fake_phoenix.requests.clear()
    record.resume(job)
    record(replace(scenario, interrupt=None, repetitions=1, trials=[]))
    assert len(fake_phoenix.datasets[0].versions) == 1
    assert len(fake_phoenix.requests.matching("POST", "*/runs")) == 2


def test_adoption_excludes_an_invalid_reward_that_the_official_plugin_counted(
    record, simulator, fake_phoenix
):
    scenario = Scenario(trials=[Trial("a", [Crash("ApiRateLimitError", reward=0)])])
    job = simulator.play_sync(scenario, [PhoenixJobPlugin(endpoint=fake_phoenix.url)])
    assert fake_phoenix.scores() == [("a", 0)]

    record.resume(job)

    assert fake_phoenix.scores() == [("a", None)]


def test_a_second_recorder_is_refused(record, simulator):
    job = simulator.play_sync(
        Scenario(tasks=["a"]), [record.plugin(), record.plugin()], check=False
    )

    assert "Another phoenix-harbor is recording" in str(job.error)


def test_ctrl_c_records_what_finished_and_a_resume_replaces_what_did_not(record, fake_phoenix):
    job = record(Scenario(tasks=["a", "b", "c"], concurrency=1, interrupt=Cancel("b")))

    assert (job.exit_code, fake_phoenix.scores()) == (130, [("a", 1)])
    check_promise(fake_phoenix, job)
    check_promise(fake_phoenix, record.resume(job))


def test_sigterm_through_the_command_flushes_a_backlog(simulator, fake_phoenix):
    scenario = Scenario(trials=[Trial("a"), Trial("b", [Finish(gate="held")])], concurrency=1)
    env = {"PHOENIX_COLLECTOR_ENDPOINT": fake_phoenix.url}
    outage = fake_phoenix.faults.inject(Status(503), "POST", "*/runs", times=None)
    process = simulator.start(scenario, plugins=["phoenix"], env=env)
    simulator.gate("held").wait()

    process.send_signal(signal.SIGTERM)
    outage.end()
    job = process.wait()

    assert job.exit_code == 130
    assert "harbor job resume" in job.output
    assert "Traceback" not in job.output
    check_promise(fake_phoenix, job)
