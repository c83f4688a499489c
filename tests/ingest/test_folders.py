import json
import shutil
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from phoenix_harbor.cli import app
from phoenix_harbor_fakes.phoenix import Status
from phoenix_harbor_fakes.simulator import (
    Agent,
    Dataset,
    Finish,
    Kill,
    Scenario,
    Task,
    Timeout,
    Trial,
)
from tests.promise import check_promise

TWO = Scenario(trials=[Trial("a", [Finish(1)]), Trial("b", [Finish(0.5)])], concurrency=1)


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def examples(dataset):
    return {example.id: example.input.get("instruction") for example in dataset.examples}


def test_a_folder_of_jobs_oldest_first_and_only_once(simulator, ingest, fake_phoenix):
    first = simulator.play_sync(Scenario(name="z", tasks=["a"]))
    simulator.play_sync(Scenario(name="a", tasks=["a"]))
    before = listing(first.folder.parent)

    code, report = ingest(first.folder.parent.parent, first.folder)

    assert (code, [row["name"][0] for row in report["experiments"]]) == (0, ["z", "a"])
    assert listing(first.folder.parent) == before
    fake_phoenix.requests.clear()
    assert [row["runs_written"] for row in ingest(first.folder.parent)[1]["experiments"]] == [0, 0]
    assert fake_phoenix.requests.writes == []


def test_an_old_job_from_another_machine(simulator, ingest, fake_phoenix, tmp_path):
    prepared = simulator.prepare(TWO)
    job = simulator.play_sync(prepared)
    shutil.rmtree(prepared.task_folders["a"].parent)
    for lock in job.folder.rglob("lock.json"):
        lock.unlink()
    edit(job.folder / "config.json", lambda c: c.update(orchestrator={"retry": c.pop("retry")}))
    naive = {"started_at": "2026-01-01T10:00:00", "finished_at": "2026-01-01T10:05:00"}
    edit(job.trial("a").folder / "result.json", lambda r: (r.update(naive), r.pop("reward_valid")))
    for path in job.folder.rglob("*.json"):
        path.write_text(path.read_text().replace("\n", "\r\n"), encoding="utf-8-sig")

    assert ingest(job.folder.rename(tmp_path / "copied"))[0] == 0

    assert examples(fake_phoenix.datasets[0]) == {t: f"Complete the task {t}.\n" for t in "ab"}
    assert fake_phoenix.scores() == [("a", 1), ("b", 0.5)]
    assert min(run.start_time for run in fake_phoenix.runs) == datetime(2026, 1, 1, 10, tzinfo=UTC)
    assert fake_phoenix.experiments[0].metadata["harbor_version"] is None
    assert len(fake_phoenix.traces) == 2


def test_a_task_edited_since_is_not_passed_off_as_the_jobs(simulator, ingest, fake_phoenix):
    job = simulator.play_sync(Scenario(tasks=[Task("a", instruction="Old.")]))
    simulator.prepare(Scenario(tasks=[Task("a", instruction="New.")]))

    ingest(job.folder)

    assert examples(fake_phoenix.datasets[0]) == {"a": "Old."}
    assert "instruction_source" in fake_phoenix.datasets[0].examples[0].metadata


def test_an_old_job_only_adds_examples(record, simulator, ingest, fake_phoenix):
    old = simulator.play_sync(Scenario(tasks=[Task("a", instruction="Old."), "gone"]))
    record(Scenario(tasks=[Task("a", instruction="New."), Task("b", instruction="B.")]))

    assert ingest(old.folder)[0] == 0

    assert examples(fake_phoenix.datasets[0]) == {
        "a": "New.",
        "b": "B.",
        "gone": "Complete the task gone.\n",
    }
    assert sorted(e.id for e in fake_phoenix.experiments[1].examples.values()) == ["a", "gone"]


def test_an_old_job_is_pinned_to_the_version_that_it_ran(record, simulator, ingest, fake_phoenix):
    scenario = Scenario(tasks=[Task("a", instruction="Old."), "gone"])
    record(scenario)
    old = simulator.play_sync(scenario)
    record(Scenario(tasks=[Task("a", instruction="New.")]))

    ingest(old.folder)

    first, _ = fake_phoenix.datasets[0].versions
    assert fake_phoenix.experiments[-1].version_id == first.id


def test_several_sources_get_a_dataset_each(simulator, ingest, fake_phoenix):
    other = simulator.prepare(Scenario(tasks=["x"], dataset=Dataset("other"))).task_folders["x"]
    tasks = simulator.prepare(TWO).task_folders
    sources = {
        "datasets": [{"path": str(other.parent)}, {"path": str(tasks["a"].parent)}],
        "tasks": [{"path": str(folder)} for folder in tasks.values()],
    }
    job = simulator.play_sync(Scenario(tasks=["a", "b"], config=sources))

    assert ingest(job.folder)[0] == 0

    found = {
        dataset.name.rpartition("-")[0] or dataset.name: sorted(examples(dataset))
        for dataset in fake_phoenix.datasets
    }
    assert found == {
        "other": ["x"],
        "simulated": ["a", "b"],
        "harbor-tasks/a-and-1-more": ["a", "b"],
    }
    assert len(fake_phoenix.runs) == 5


def test_an_interrupted_job_is_no_error_and_the_plugin_continues_it(
    record, simulator, ingest, fake_phoenix
):
    killed = simulator.play_sync(
        Scenario(tasks=["a", "b"], repetitions=2, concurrency=1, interrupt=Kill(nth=2))
    )

    code, report = ingest(killed.folder)

    assert (code, len(report["unfinished"]), len(fake_phoenix.runs)) == (0, 1, 1)
    check_promise(fake_phoenix, record.resume(killed))


@pytest.mark.parametrize("has_end_time", [True, False])
def test_in_a_finished_job_a_trial_folder_without_a_result_is_an_error(
    simulator, ingest, has_end_time
):
    job = simulator.play_sync(TWO)
    lost = shutil.copytree(job.trial("a").folder, job.folder / "lost")
    (lost / "result.json").unlink()
    if not has_end_time:
        edit(job.folder / "result.json", lambda result: result.update(finished_at=None))

    code, report = ingest(job.folder)

    assert (code, [row["path"] for row in report["skipped"]]) == (2, [str(lost)])
    assert "result.json is missing" in report["skipped"][0]["reason"]


def test_trials_with_no_folder_are_only_reported(simulator, fake_phoenix):
    job = simulator.play_sync(TWO)
    shutil.rmtree(job.trial("a").folder)

    result = CliRunner().invoke(app, ["ingest", str(job.folder), "--endpoint", fake_phoenix.url])

    assert (result.exit_code, "1 of the job's 2 trials have no folder" in result.stderr) == (
        0,
        True,
    )


@pytest.mark.parametrize("words", [["--verbose", "ingest"], ["ingest", "-v"]], ids=str)
def test_verbose_logs_each_request_and_keeps_the_json_clean(simulator, fake_phoenix, words):
    job = simulator.play_sync(TWO)

    result = CliRunner().invoke(
        app, [*words, str(job.folder), "--endpoint", fake_phoenix.url, "--json"]
    )

    assert "POST /v1/experiment_evaluations: 200" in result.stderr
    assert json.loads(result.stdout)["skipped"] == []


def test_a_bug_in_a_command_exits_with_2_and_verbose_shows_it_masked(monkeypatch, tmp_path):
    def bug(*_):
        raise KeyError("flag-Secret-" + "0001")

    monkeypatch.setattr("phoenix_harbor.workflows.ingest.run.collect_jobs", bug)
    words = ["ingest", str(tmp_path), "--api-key", "flag-Secret-0001"]

    plain, verbose = (CliRunner().invoke(app, words + flags) for flags in ([], ["--verbose"]))

    assert (plain.exit_code, "Traceback" in plain.stderr, "--verbose" in plain.stderr) == (
        2,
        False,
        True,
    )
    assert ("Traceback" in verbose.stderr, "Secret-0001" in verbose.stderr) == (True, False)


def test_broken_trials_and_jobs_are_named_and_the_rest_recorded(simulator, ingest, fake_phoenix):
    job = simulator.play_sync(TWO)
    job_id = job.id
    (job.trial("a").folder / "result.json").write_text('{"id": ')
    (job.folder / "result.json").write_text("")
    derived = simulator.play_sync(TWO)
    gone = [{"action": "diff", "type": "local", "path": "/jobs/gone"}]
    edit(derived.folder / "config.json", lambda c: c.update(source_jobs=gone))

    code, report = ingest(job.folder.parent)

    reasons = {row["path"]: row["reason"] for row in report["skipped"]}
    assert (code, len(reasons), fake_phoenix.scores()) == (2, 2, [("b", 0.5)])
    assert "not valid JSON" in reasons[str(job.trial("a").folder)]
    assert "could not be read in gone" in reasons[str(derived.folder)]
    assert fake_phoenix.experiments[0].metadata["harbor_job_id"] == job_id


def test_trials_of_another_job_stay_with_the_job_that_holds_them(simulator, ingest, fake_phoenix):
    job, other = simulator.play_sync(TWO), simulator.play_sync(TWO)
    stranger = other.trial("a")
    shutil.copytree(stranger.folder, job.folder / stranger.name)
    shutil.copytree(stranger.folder, job.folder / "copy")

    assert ingest(job.folder)[0] == 0

    [experiment] = fake_phoenix.experiments
    stated = (experiment.metadata | run.evaluations["infra_ok"].metadata for run in experiment.runs)
    owners = [metadata["harbor_job_id"] for metadata in stated]
    assert (experiment.repetitions, sorted(owners)) == (2, sorted([job.id, job.id, other.id]))


def test_renamed_trial_folders_with_no_job_files(simulator, ingest, fake_phoenix, tmp_path):
    jobs = [simulator.play_sync(TWO) for _ in range(2)]
    for index, trial in enumerate([*jobs[0].trials, *jobs[1].trials]):
        shutil.copytree(trial.folder, tmp_path / f"sample-{index}")

    assert ingest(tmp_path)[0] == 0
    assert ingest(tmp_path / "sample-0", jobs[1].folder)[0] == 0

    identities = [
        (e.metadata["harbor_job_id"], e.name[:5], len(e.runs)) for e in fake_phoenix.experiments
    ]
    assert identities == [(jobs[0].id, "job-1", 2), (jobs[1].id, "job-2", 2)]


def test_loose_trials_never_replace_each_other(simulator, ingest, fake_phoenix, tmp_path):
    first = Trial("a", [Timeout(0)], repetition=1)
    job = simulator.play_sync(Scenario(trials=[first], repetitions=3, concurrency=1))
    copies = [
        shutil.copytree(t.folder, tmp_path / f"{n}" / t.name) for n, t in enumerate(job.trials)
    ]

    assert [ingest(*paths)[0] for paths in (copies[:1], copies[1:], [tmp_path])] == [0, 0, 0]

    assert fake_phoenix.scores() == [("a", 0), ("a", 1), ("a", 1)]


def test_a_trials_folder_stands_for_its_job(simulator, ingest, fake_phoenix):
    job = simulator.play_sync(TWO)

    assert ingest(*(trial.folder for trial in job.trials))[0] == 0

    check_promise(fake_phoenix, job)


def test_trials_of_no_job_are_each_recorded_once(simulator, ingest, fake_phoenix, tmp_path):
    for name, trial in zip("za", simulator.play_sync(TWO).trials, strict=True):
        copy = shutil.copytree(trial.folder, tmp_path / name)
        for file in ("result.json", "config.json"):
            edit(copy / file, lambda saved: saved.get("config", saved).update(job_id=None))
        ingest(tmp_path)

    assert fake_phoenix.scores() == [("a", 1), ("b", 0.5)]


def test_a_mended_trial_of_an_old_job_fills_its_gap(simulator, ingest, fake_phoenix):
    job = simulator.play_sync(TWO)
    (job.folder / "lock.json").unlink()
    result = job.trial("b").folder / "result.json"
    sound = result.read_text()
    result.write_text("")
    assert ingest(job.folder)[0] == 2

    result.write_text(sound)

    assert ingest(job.folder)[0] == 0
    check_promise(fake_phoenix, job)


def test_a_task_that_its_experiment_would_hide_is_refused(
    record, simulator, ingest, fake_phoenix, tmp_path
):
    record(TWO)
    job = simulator.play_sync(TWO)
    ingest(shutil.copytree(job.trial("a").folder, tmp_path / "a"))

    code, report = ingest(job.folder)

    assert (code, len(fake_phoenix.experiments[1].runs)) == (2, 1)
    assert "delete the experiment" in report["skipped"][0]["reason"]


def test_agents_that_the_files_cannot_tell_apart_are_named_as_pooled(
    simulator, ingest, fake_phoenix
):
    agents = [
        Agent("coder", label=value, env={"TOKEN_BUDGET": value}) for value in ("low-", "high-")
    ]

    ingest(simulator.play_sync(Scenario(tasks=["a"], agents=agents)).folder)

    assert "coder (2 configurations pooled)" in fake_phoenix.experiments[0].name


def test_a_projects_own_log_and_config_hide_no_job(simulator, ingest, fake_phoenix):
    job = simulator.play_sync(TWO)
    (simulator.folder / "job.log").touch()
    shutil.copy(job.folder / "config.json", simulator.folder)

    assert ingest(simulator.folder)[0] == 0
    check_promise(fake_phoenix, job)


def test_an_old_copy_does_not_undo_a_rerun(record, ingest, fake_phoenix, tmp_path):
    job = record(
        Scenario(
            trials=[
                Trial(
                    "a",
                    [Finish(error="RuntimeError", message="old")],
                    rerun=[Finish(error="OSError")],
                )
            ]
        )
    )
    shutil.copytree(job.folder, tmp_path / "copy")
    record.resume(job, filter_errors=["RuntimeError"])

    code, _ = ingest(tmp_path / "copy")

    assert (code, fake_phoenix.runs[0].error[:7]) == (2, "OSError")


@pytest.mark.parametrize(("name", "cause"), [(".", "No Harbor job in"), ("nope", "does not exist")])
def test_a_path_with_no_job(ingest, fake_phoenix, tmp_path, name, cause):
    code, report = ingest(tmp_path / name)

    assert (code, fake_phoenix.requests) == (2, [])
    assert cause in report["skipped"][0]["reason"]


def test_a_dry_run_counts_the_gaps_and_writes_nothing(record, ingest, simulator, fake_phoenix):
    with fake_phoenix.faults.inject(Status(400), "POST", "*/runs", nth=2, times=None):
        partly = record(TWO, fail_fast=False)
    simulator.play_sync(TWO)
    fake_phoenix.requests.clear()

    code, report = ingest(partly.folder.parent, "--dry-run")

    gaps = [(r["runs_written"], r["traces"], r["traces_written"]) for r in report["experiments"]]
    assert (code, gaps) == (0, [(1, 2, 1), (2, 2, 2)])
    assert fake_phoenix.requests.writes == []


def test_an_outage_is_sat_through_once(simulator, ingest, fake_phoenix):
    jobs = [simulator.play_sync(TWO) for _ in range(2)]
    fake_phoenix.faults.inject(Status(503), "POST", "*/runs", times=None)

    code, report = ingest(jobs[0].folder.parent, "--retry-seconds", "0")

    assert (code, len(fake_phoenix.experiments)) == (2, 1)
    assert ["503" in row["reason"] for row in report["skipped"]] == [True, False]


def test_the_table_shows_names_as_text_with_links(simulator, fake_phoenix):
    job = simulator.play_sync(TWO)
    words = [
        "ingest",
        str(job.folder),
        "--endpoint",
        fake_phoenix.url,
        "--experiment-name",
        "[red]x[/]",
    ]

    output = CliRunner().invoke(app, words).stdout

    assert "1 [red]x[/] simulated 2 2 0.750 2/2 2/2 2/2" in " ".join(output.split())
    assert f"{fake_phoenix.url}/datasets/" in output
