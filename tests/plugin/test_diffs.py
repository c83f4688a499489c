"""A diff's experiment covers the trials that it reuses too, and spends nothing on them again."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest
from phoenix.client import Client

from phoenix_harbor.phoenix.links import experiment_link
from phoenix_harbor_fakes.phoenix import FakePhoenix
from phoenix_harbor_fakes.simulator import (
    Agent,
    Cancel,
    Crash,
    Dataset,
    Finish,
    Scenario,
    Task,
    Trial,
)
from tests.analysis.command import ask, refusal, without_places
from tests.analysis.command import run as run_command

pytestmark = pytest.mark.skipif(
    not find_spec("harbor.job_diff"), reason="diffs came with Harbor 0.24"
)
slow = pytest.mark.slow


def suite(**versions):
    return [Task(name, version=version, regradable=True) for name, version in versions.items()]


SOURCE = Scenario(
    name="first",
    tasks=suite(same="1.0.0", patch="1.0.0", minor="1.0.0", major="1.0.0"),
    trials=[Trial("same", [Finish(0.5)])],
    repetitions=2,
)
BUMPED = suite(same="1.0.0", patch="1.0.1", minor="1.1.0", major="2.0.0")
SMALL = Scenario(name="first", tasks=suite(a="1.0.0", b="1.0.0"))
B_AGAIN = suite(a="1.0.0", b="2.0.0")


def diff_of(*sources, base=SOURCE, **changes):
    if base is SOURCE:
        changes = {"tasks": BUMPED, "trials": [Trial("minor", [Finish(0)])]} | changes
    else:
        changes = {"tasks": B_AGAIN, "trials": []} | changes
    return replace(base, **{"name": "next"} | changes, diff_against=[s.folder for s in sources])


def told(run):
    return run.evaluations["infra_ok"].metadata


def kind(run):
    if "harbor_source_trial_id" not in told(run):
        return "rerun"
    return "reused" if told(run).get("reused") else "regraded"


def kinds(experiment):
    return Counter((run.example_id, kind(run)) for run in experiment.runs)


def test_every_trial_is_a_run_and_only_reruns_spend(recorded, fake_phoenix, ingest):
    source = recorded(SOURCE)
    diff = recorded(diff_of(source))

    first, second = fake_phoenix.experiments
    assert "a diff against first" in second.description
    assert second.metadata["harbor_source_jobs"] == [{"name": "first", "id": source.id}]
    assert kinds(second) == {
        ("same", "reused"): 2,
        ("patch", "reused"): 2,
        ("minor", "regraded"): 2,
        ("major", "rerun"): 2,
    }
    versions = {
        e.id: e.metadata["task_config"]["task"]["version"] for e in second.examples.values()
    }
    assert versions == {task.name: task.version for task in BUMPED}
    originals = {told(run)["harbor_trial_id"]: run for run in first.runs}
    for run in second.runs:
        trace = fake_phoenix.trace(run.trace_id)
        assert run.scores["reward"] == {"same": 0.5, "minor": 0}.get(run.example_id, 1)
        assert ("LLM" in {span.kind for span in trace.spans}) == (kind(run) == "rerun")
        assert ("usd_cost" in [note.name for note in trace.annotations]) == (kind(run) == "rerun")
        if kind(run) != "rerun":
            original = originals[told(run)["harbor_source_trial_id"]]
            assert told(run)["source_trace"].endswith(f"/redirects/traces/{original.trace_id}")
            assert (run.output, run.repetition_number) == (
                original.output,
                original.repetition_number,
            )
    fake_phoenix.requests.clear()
    [row] = ingest(diff.folder)[1]["experiments"]
    assert fake_phoenix.requests.writes == []
    assert (row["runs_reused"], row["reward_mean"], row["harbor_mean"]) == (4, 0.625, 0.5)


TWO_AGENTS = [Agent("one"), Agent("two")]
TWO_DATASETS = {
    "dataset": Dataset("left", tasks=["a"]),
    "more_datasets": [Dataset("right", tasks=["b"])],
}
FAILED = [Trial("a", [Crash()], repetition=1)]
# Each has the changes to every source, those to the diff, and how many trials Harbor reuses.
SHAPES = {
    "a failed source trial": ([{"trials": FAILED, "repetitions": 2}], {"repetitions": 2}, 1),
    "fewer attempts": ([{"repetitions": 3}], {"repetitions": 2}, 2),
    "several sources": ([{}, {"repetitions": 2}], {"repetitions": 2}, 2),
    "a new agent": ([{"agents": TWO_AGENTS[:1]}], {"agents": TWO_AGENTS, "tasks": SMALL.tasks}, 2),
    "tasks added and removed": (
        [{"tasks": suite(a="1.0.0", gone="1.0.0")}],
        {"tasks": suite(a="1.0.0", new="1.0.0")},
        1,
    ),
    "several datasets": ([TWO_DATASETS], TWO_DATASETS, 1),
}
MORE_SHAPES = {
    "more attempts": ([{}], {"repetitions": 3}, 1),
    "several agents": ([{"agents": TWO_AGENTS}], {"agents": TWO_AGENTS}, 2),
    "another setting": ([{"config": {"timeout_multiplier": 2}}, {}], {}, 1),
    "sources of several versions": (
        [{"tasks": suite(a=version, b="1.0.0")} for version in ("1.1.0", "1.0.1", "1.0.0")],
        {},
        1,
    ),
    "a task with no version": ([{"tasks": ["plain", *B_AGAIN]}], {"tasks": ["plain", *B_AGAIN]}, 2),
    "a filter": ([{}], {"dataset": Dataset(exclude=["a"])}, 0),
    "nothing to run": ([{}], {"tasks": SMALL.tasks}, 2),
    **{
        f"{name} tasks": ([{"dataset": Dataset(kind=name)}], {"dataset": Dataset(kind=name)}, 1)
        for name in ("direct", "registry", "git")
    },
}


@pytest.mark.parametrize("shape", [*SHAPES, *(pytest.param(s, marks=slow) for s in MORE_SHAPES)])
def test_the_folders_give_the_trials_that_harbor_reused(
    record, simulator, ingest, fake_phoenix, shape
):
    def contents(fake):
        return {
            (one.name, one.metadata["harbor_dataset_name"], one.repetitions): {
                (told(run)["harbor_trial_id"], run.example_id, kind(run), run.scores.get("reward"))
                for run in one.runs
            }
            for one in fake.experiments
        }

    earlier, changes, reused = (SHAPES | MORE_SHAPES)[shape]
    sources = [simulator.play_sync(replace(SMALL, name=None, **one)) for one in earlier]
    diff = record(diff_of(*sources, base=SMALL, **changes))

    assert len(fake_phoenix.runs) == len(diff.trials) + reused
    assert all(len(e.runs) == len(e.examples) * e.repetitions for e in fake_phoenix.experiments)
    assert not any("source_trace" in told(run) for run in fake_phoenix.runs)
    (diff.folder / "phoenix-harbor.json").unlink()
    with FakePhoenix() as second:
        planned = ingest(diff.folder, "--dry-run", url=second.url)[1]["experiments"]
        assert sum(row["runs_written"] for row in planned) == len(fake_phoenix.runs)
        assert ingest(diff.folder, url=second.url)[0] == 0
        assert contents(second) == contents(fake_phoenix)
    fake_phoenix.requests.clear()
    assert ingest(diff.folder)[0] == 0
    assert fake_phoenix.requests.writes == []


def test_a_diff_of_a_diff(recorded, fake_phoenix):
    source = recorded(SMALL)
    second = recorded(diff_of(source, base=SMALL))

    recorded(diff_of(second, base=SMALL, name="third"))

    assert kinds(fake_phoenix.experiments[2]) == {("a", "rerun"): 1, ("b", "reused"): 1}


def test_an_interrupted_one_resumes(record, fake_phoenix):
    job = record(diff_of(record(SOURCE), concurrency=1, interrupt=Cancel("major")))
    assert len(fake_phoenix.runs) < 16

    record.resume(job)

    assert [len(one.runs) for one in fake_phoenix.experiments] == [8, 8]
    assert {run.error for run in fake_phoenix.runs} == {None}
    assert sum(kind(run) == "reused" for run in fake_phoenix.runs) == 4


@pytest.mark.parametrize("with_plugin", [True, False])
def test_a_source_may_move_but_not_be_lost(record, simulator, ingest, tmp_path, with_plugin):
    source = simulator.play_sync(SMALL)
    diff = (record if with_plugin else simulator.play_sync)(diff_of(source, base=SMALL))
    reused = source.trial("simulated/a").name
    moved = shutil.move(simulator.jobs_folder, simulator.jobs_folder.with_name("archive"))

    assert ingest(moved / "next")[1]["experiments"][0]["runs"] == 2
    for lost in (moved / "first" / reused, moved / "first"):
        shutil.rmtree(lost)
        code, report = ingest(moved / diff.folder.name)
        assert (code, report["experiments"]) == (2, [])
        assert "could not be read in first" in report["skipped"][0]["reason"]
        assert "could not be read in first" in refusal("report", moved / "next")


def test_a_renamed_source_is_found_by_its_id(simulator, ingest):
    source = simulator.play_sync(SMALL)
    entry = {"action": "diff", "type": "local", "path": source.folder, "job_id": source.id}
    diff = simulator.play_sync(diff_of(source, base=SMALL, config={"source_jobs": [entry]}))
    source.folder.rename(source.folder.with_name("renamed"))
    simulator.play_sync(replace(SMALL, trials=[Trial("a", [Finish(0)])]))

    assert ingest(diff.folder)[1]["experiments"][0]["reward_mean"] == 1


def test_a_dataset_that_changed_since_a_diff_with_no_plugin(simulator):
    diff = simulator.play_sync(diff_of(simulator.play_sync(SMALL), base=SMALL))

    simulator.prepare(Scenario(tasks=suite(a="3.0.0", b="3.0.0", c="1.0.0")))
    assert [row["task"] for row in ask("report", diff.folder)["tasks"]] == ["a", "b"]

    later = simulator.prepare(Scenario(tasks=suite(b="3.0.0")))
    assert "whether this diff reused a" in " ".join(ask("report", diff.folder)["notes"])

    shutil.rmtree(later.task_folders["b"].parent)
    assert "could not be listed" in refusal("report", diff.folder)


def test_it_keeps_its_sources_secrets(record, recorded, fake_phoenix):
    said = Trial("*", [Finish(text="see ticket ACME-123456")])
    source = record(replace(SMALL, trials=[said]), secret_patterns=r"ACME-\d+")

    recorded(diff_of(source, base=SMALL))

    [reused] = [run for run in fake_phoenix.runs if kind(run) == "reused"]
    assert reused.output["messages"][0]["content"] == "see ticket [REDACTED]"


def test_a_harness_change_that_harbor_does_not_see_is_named(record, tmp_path, capsys):
    prompt = tmp_path / "prompt.md"
    prompt.write_text("Be careful.")
    source = record(SMALL, harness_files=str(prompt))
    prompt.write_text("Be quick.")

    record(diff_of(source, base=SMALL), harness_files=str(prompt))

    assert "Harbor keeps attempts of first, whose harness differs" in capsys.readouterr().err


def test_compare_takes_noise_from_the_reruns_alone(record, simulator, fake_phoenix):
    source = record(SOURCE)
    diff = record(diff_of(source))
    fresh = simulator.play_sync(replace(diff_of(), name="fresh"))
    phoenix = "--endpoint", fake_phoenix.url

    answer = ask("compare", source.folder, diff.folder, *phoenix)

    low, high = answer["ci"]
    wide_low, wide_high = ask("compare", source.folder, fresh.folder)["ci"]
    assert wide_low < low < answer["delta"] == -0.25 < high < wide_high
    assert [row["task"] for row in answer["broken_tasks"]] == ["minor"]
    assert (answer["b"]["score"], answer["b"]["harbor_score"]) == (0.625, 0.5)
    assert (answer["b"]["trials_reused"], answer["b"]["trials_with_cost"]) == (4, 2)
    assert "Harbor leaves out the 4 trial(s)" in answer["notes"][0]
    for sides in ([one.id for one in fake_phoenix.experiments], ["previous", "latest"]):
        assert without_places(ask("compare", *sides, *phoenix)) == without_places(answer)


def test_a_reused_trials_commands_come_from_its_sources_trace(record, fake_phoenix):
    diff = record(diff_of(record(SMALL), base=SMALL))
    record(replace(SMALL, name="worse", tasks=B_AGAIN, trials=[Trial("a", [Finish(0)])]))

    [shown] = ask("compare", "next", "worse", "--endpoint", fake_phoenix.url)["differences"]

    [from_folders] = ask("compare", diff.folder, diff.folder.with_name("worse"))["differences"]
    assert shown["rows"] == from_folders["rows"] != []


def test_history_and_report_count_each_attempt_once(recorded, simulator, fake_phoenix):
    source = recorded(SOURCE)
    minor = suite(same="1.0.0", patch="1.0.0", minor="1.1.0", major="1.0.0")
    recorded(replace(SOURCE, name="repeat"))
    last = recorded(diff_of(source, name="kept", tasks=SOURCE.tasks, repetitions=3, trials=[]))
    recorded(diff_of(source, last, tasks=minor, repetitions=3))

    for place in (simulator.jobs_folder, fake_phoenix.datasets[0].name):
        history = ask("history", place, "--endpoint", fake_phoenix.url)
        report = ask("report", place, "--endpoint", fake_phoenix.url)

        assert [job["job"] for job in history["jobs"]] == ["first", "repeat", "kept", "next"]
        [found] = history["breaks"]
        assert (found["bad"]["job"], found["ci"]) == ("next", [-0.25, -0.25])
        assert len(report["trials"]) == 8 + 8 + 4
        spent = sum(job["total_cost_usd"] or 0 for job in history["jobs"])
        assert report["agents"][0]["cost_usd"] == pytest.approx(spent)


def test_history_names_the_edited_tasks_at_a_break(record, simulator):
    record(diff_of(record(SOURCE)))

    said = " ".join(run_command("history", simulator.jobs_folder).output.split())

    assert "The harness is the same, but these tasks were edited: major, minor, patch." in said


def test_the_link_to_a_job_of_several_datasets_stays_within_one(record, fake_phoenix):
    source = record(replace(SMALL, **TWO_DATASETS))
    diff = record(diff_of(source, base=SMALL, **TWO_DATASETS))
    pages = {experiment_link(fake_phoenix.url, one) for one in fake_phoenix.experiments}

    for sides in ((source.folder, diff.folder), ("first", "next")):
        said = run_command("compare", *sides, "--endpoint", fake_phoenix.url).output

        shown = {word for word in said.split() if "/compare?" in word}
        assert len(shown) == 2
        assert shown < pages


def test_commands_that_need_new_attempts_refuse_a_diff(simulator, ingest, fake_phoenix, tmp_path):
    source = simulator.play_sync(SMALL)
    prepared = simulator.prepare(diff_of(source, base=SMALL))
    phoenix = "--endpoint", fake_phoenix.url

    messages = [
        refusal("gate", source.folder, "-c", prepared.config_path, "--yes", *phoenix),
        refusal("shard", prepared.config_path, "-n", 2, "-o", tmp_path / "shards", *phoenix),
        json.dumps(ingest("--merge", source.folder, simulator.play_sync(prepared).folder)[1]),
    ]

    assert all("is a regrade or a diff" in message for message in messages)
    assert fake_phoenix.requests.writes == []


@slow
def test_through_the_command_and_a_real_phoenix(simulator, real_phoenix):
    options = {"endpoint": real_phoenix.url, "dataset": "diffed"}
    source = simulator.run(SOURCE, plugins=["phoenix"], plugin_kwargs=options)
    config = simulator.prepare(diff_of()).config_path
    words = [Path(sys.executable).parent / "harbor", "run", "-c", config, "--diff", source.folder]
    words += ["--yes", "--plugin", "phoenix", *(f"--pk={k}={v}" for k, v in options.items())]

    ran = subprocess.run(words, capture_output=True, text=True, check=True)

    assert "4 of 8 runs are reused trials" in ran.stdout + ran.stderr
    client = Client(base_url=real_phoenix.url)
    second, first = client.experiments.list(
        dataset_id=client.datasets.get_dataset(dataset="diffed").id
    )
    assert (second["successful_run_count"], second["missing_run_count"]) == (8, 0)
    spans = client.spans.get_spans(project_identifier=second["project_name"], limit=1000)
    assert len({s["context"]["trace_id"] for s in spans if s["span_kind"] == "LLM"}) == 2
    assert sum("/redirects/traces/" in str(span["attributes"]) for span in spans) == 6
    answer = ask("compare", first["id"], second["id"], "--endpoint", real_phoenix.url)
    assert answer["ci"] == ask("compare", source.folder, source.folder.with_name("next"))["ci"]
