"""A regrade is a new experiment with new scores, and nothing in it is spent twice."""

import json
import shutil
from dataclasses import replace

import pytest
from phoenix.client import Client

from devtools.environments import HARBOR, ROOT, environment
from phoenix_harbor_fakes.simulator import Agent, Cancel, Finish, Scenario, Task, Trial
from tests.analysis.command import ask, paths, refusal
from tests.analysis.command import run as run_command

SOURCE = Scenario(
    name="first",
    tasks=[Task(name, regradable=True) for name in "ab"],
    agents=[Agent("coder", kwargs={"temperature": 0.3})],
    repetitions=2,
    config={"agent_timeout_multiplier": 3, "timeout_multiplier": 2},
)
STRICTER = Task("a", regradable=True, files={"tests/test.sh": "#!/bin/sh\n# Stricter.\n"})


def regrade_of(*sources, name="again", **rest):
    """As `harbor job regrade` writes it: with Harbor's default agent, and one attempt."""
    return Scenario(
        name=name,
        tasks=[STRICTER, SOURCE.tasks[1]],
        regrade_of=[source.folder for source in sources],
        **{
            "config": {"agents": [{"name": "oracle"}], "timeout_multiplier": 2},
            "trials": [Trial("a", [Finish(0)])],
        }
        | rest,
    )


def test_new_scores_a_link_and_no_second_cost(recorded, fake_phoenix, ingest):
    source = recorded(SOURCE)
    regrade = recorded(regrade_of(source))

    first, again = fake_phoenix.experiments
    assert again.metadata["harbor_source_jobs"] == [{"name": "first", "id": source.id}]
    assert "a regrade of first" in again.description
    assert (again.dataset_id, again.repetitions) == (first.dataset_id, 2)
    for key in ("harbor_agent", "harbor_config"):
        assert again.metadata[key] == first.metadata[key]
    originals = {(run.example_id, run.repetition_number): run for run in first.runs}
    traces = {trace.trace_id: trace for trace in fake_phoenix.traces}
    assert len(again.runs) == 4
    for run in again.runs:
        original = originals[run.example_id, run.repetition_number]
        metadata, trace = run.evaluations["infra_ok"].metadata, traces[run.trace_id]
        assert run.scores["reward"] == (run.example_id == "b")
        assert run.output == original.output != {}
        assert metadata["source_trace"].endswith(f"/redirects/traces/{original.trace_id}")
        assert {span.kind for span in trace.spans} == {"CHAIN"}
        assert [note.name for note in trace.annotations] == ["reward"]
    assert ingest(regrade.folder)[1]["experiments"][0]["runs_written"] == 0


def test_compare_shows_the_grader_and_an_exact_difference(record, fake_phoenix):
    source = record(SOURCE)
    regrade = record(regrade_of(source))

    for sides in ((source.folder, regrade.folder), [one.id for one in fake_phoenix.experiments]):
        answer = ask("compare", *sides, "--endpoint", fake_phoenix.url)

        assert (answer["verdict"], answer["ci"]) == ("regression", [-0.5, -0.5])
        assert [row["task"] for row in answer["broken_tasks"]] == ["a"]
        assert paths(answer["changes"]) == ["tasks.a.grader"]
        assert answer["a"]["total_cost_usd"] > 0
        assert answer["b"]["total_cost_usd"] is None
        assert answer["counter_metrics"]["cost_usd"]["ci"] == [0, 0]
        assert "seconds" not in answer["counter_metrics"]


def test_the_regrades_own_verifier_settings_are_a_change(simulator):
    source = simulator.play_sync(SOURCE)
    regrade = simulator.play_sync(regrade_of(source, config={"verifier": {"env": {"MODE": "x"}}}))

    changes = paths(ask("compare", source.folder, regrade.folder)["changes"])

    assert [path for path in changes if not path.startswith("tasks.")] == [
        "verifier.env.MODE",
        "verifier_timeout_multiplier",
    ]


def test_a_folder_with_both_counts_each_attempt_once(simulator):
    source = simulator.play_sync(SOURCE)
    regrade = simulator.play_sync(regrade_of(source))
    alone = ask("report", source.folder)

    pooled = ask("report", simulator.jobs_folder)
    apart = ask("report", source.folder, regrade.folder)

    [agent] = pooled["agents"]
    assert (len(pooled["trials"]), agent["score"], agent["harbor_score"]) == (4, 0.5, 0.5)
    for answer in (pooled, apart):
        costs = [{row["task"]: row["cost_usd"] for row in one["tasks"]} for one in (answer, alone)]
        assert costs[0] == costs[1]


def test_history_takes_a_regrades_fall_as_exact(simulator):
    source = simulator.play_sync(SOURCE)
    simulator.play_sync(replace(SOURCE, name="repeat"))
    simulator.play_sync(regrade_of(source))
    last = simulator.play_sync(regrade_of(source, name="lenient", trials=[]))
    simulator.play_sync(regrade_of(last, name="strict"))

    partly_exact, found = ask("history", simulator.jobs_folder)["breaks"]

    assert (partly_exact["good"]["job"], partly_exact["bad"]["job"]) == ("repeat", "again")
    assert partly_exact["ci"][0] < -0.5 < partly_exact["ci"][1] < 0
    assert (found["good"]["job"], found["bad"]["job"]) == ("lenient", "strict")
    assert (found["ci"], found["broken_tasks"]) == ([-0.5, -0.5], ["a"])


def test_a_regrade_of_a_regrade_has_the_first_jobs_attempts(recorded, simulator, fake_phoenix):
    source = recorded(SOURCE)
    third = recorded(regrade_of(recorded(regrade_of(source, trials=[])), name="third"))

    first, _, last = fake_phoenix.experiments
    assert linked_traces(last) == {run.trace_id for run in first.runs}
    for sides in ((source.folder, third.folder), (first.id, last.id)):
        assert ask("compare", *sides, "--endpoint", fake_phoenix.url)["ci"] == [-0.5, -0.5]
    pool = ask("compare", simulator.jobs_folder, source.folder)
    assert pool["a"]["total_cost_usd"] == pool["b"]["total_cost_usd"] > 0


def linked_traces(experiment):
    links = (run.evaluations["infra_ok"].metadata["source_trace"] for run in experiment.runs)
    return {link.rpartition("/")[2] for link in links}


def test_a_source_from_a_later_time_zone_is_ingested_first(simulator, ingest, fake_phoenix):
    source = simulator.play_sync(SOURCE)
    simulator.play_sync(regrade_of(source))
    result = source.folder / "result.json"
    result.write_text(json.dumps(json.loads(result.read_text()) | {"started_at": "2999-01-01"}))

    assert ingest(simulator.jobs_folder)[0] == 0

    first, again = fake_phoenix.experiments
    assert linked_traces(again) == {run.trace_id for run in first.runs}


def test_it_links_to_sources_that_were_merged(recorded, simulator, ingest, fake_phoenix):
    passes = [simulator.play_sync(replace(SOURCE, name=name)) for name in ("one", "two")]
    assert ingest("--merge", simulator.jobs_folder)[0] == 0

    recorded(regrade_of(*passes))

    merged, again = fake_phoenix.experiments
    assert linked_traces(again) == {run.trace_id for run in merged.runs}


def test_a_relative_source_starts_where_harbor_ran(simulator, tmp_path, monkeypatch):
    source = simulator.play_sync(SOURCE)
    regrade = simulator.play_sync(regrade_of(source))
    other = simulator.play_sync(replace(SOURCE, name="other"))
    root, config = simulator.jobs_folder.parent, regrade.folder / "config.json"
    relative = {
        "jobs_dir": simulator.jobs_folder.name,
        "source_jobs": [{"action": "regrade", "type": "local", "path": "old/first"}],
    }
    config.write_text(json.dumps(json.loads(config.read_text()) | relative))
    shutil.move(source.folder, root / "old/first")
    shutil.move(other.folder, tmp_path / "elsewhere/old/first")
    monkeypatch.chdir(tmp_path / "elsewhere")

    assert ask("compare", root / "old/first", regrade.folder)["ci"] == [-0.5, -0.5]


def test_a_fall_under_the_same_graders_is_not_blamed_on_the_model(simulator):
    source = simulator.play_sync(SOURCE)
    regrade = simulator.play_sync(replace(regrade_of(source), tasks=SOURCE.tasks))

    for words in (("compare", source.folder, regrade.folder), ("history", simulator.jobs_folder)):
        said = " ".join(run_command(*words).output.split())

        assert "The attempts and the graders are the same. If a score moved" in said


def test_history_offers_no_bisection_of_a_regrade(simulator):
    simulator.play_sync(regrade_of(simulator.play_sync(SOURCE)))

    said = run_command("history", simulator.jobs_folder).output

    assert "tasks.a.grader" in said
    assert "phoenix-harbor bisect" not in said


def test_the_attempts_in_a_regrades_config_mean_nothing(recorded, simulator, fake_phoenix):
    recorded(regrade_of(simulator.play_sync(SOURCE), repetitions=5))

    assert [(one.repetitions, len(one.runs)) for one in fake_phoenix.experiments] == [(2, 4)]


def test_another_jobs_attempts_are_not_the_same(simulator):
    source, repeat = map(simulator.play_sync, (SOURCE, replace(SOURCE, name="repeat")))
    regrade = simulator.play_sync(regrade_of(source))

    low, high = ask("compare", repeat.folder, regrade.folder)["ci"]

    assert low < -0.5 < high


def test_two_harnesses_of_one_agent_stay_apart(recorded, simulator, fake_phoenix):
    sources = map(simulator.play_sync, (SOURCE, replace(SOURCE, name="other", config={})))

    recorded(regrade_of(*sources))

    assert [len(one.runs) for one in fake_phoenix.experiments] == [4, 4]


def test_it_keeps_its_sources_dataset_and_secrets(record, recorded, fake_phoenix):
    said = Trial("*", [Finish(text="see ticket ACME-123456")])
    source = record(replace(SOURCE, trials=[said]), dataset="mine", secret_patterns=r"ACME-\d+")

    recorded(regrade_of(source))

    assert [dataset.name for dataset in fake_phoenix.datasets] == ["mine"]
    assert {run.output["messages"][0]["content"] for run in fake_phoenix.runs} == {
        "see ticket [REDACTED]"
    }


def test_the_trials_that_a_gate_chose_are_refused(record, simulator, fake_phoenix):
    source = simulator.play_sync(SOURCE)
    shutil.rmtree(source.trials[0].folder)
    (source.folder / "phoenix-harbor-gate.json").write_text("{}")

    assert "A gate chose the trials of first" in record.refusal(regrade_of(source))
    assert not fake_phoenix.experiments


def test_an_interrupted_one_resumes(record, fake_phoenix):
    source = record(SOURCE)
    job = record(regrade_of(source, concurrency=1, interrupt=Cancel(moment="verifier", nth=2)))
    assert len(fake_phoenix.runs) < 8

    record.resume(job)

    assert [len(one.runs) for one in fake_phoenix.experiments] == [4, 4]


def test_without_its_source_only_the_plugins_own_file_can_tell(record, simulator, ingest):
    source = simulator.play_sync(SOURCE)
    live = record(regrade_of(source))
    plain = simulator.play_sync(regrade_of(source, name="plain"))
    shutil.rmtree(source.folder)

    assert ingest(live.folder)[1]["experiments"][0]["runs"] == 4
    code, report = ingest(plain.folder)

    assert (code, report["experiments"]) == (2, [])
    assert "was not found in first" in report["skipped"][0]["reason"]
    assert "plain" in refusal("compare", live.folder, plain.folder)


@pytest.mark.slow
@pytest.mark.parametrize("harbor", ["oldest", "newest"])
def test_through_the_command_and_a_real_phoenix(simulator, real_phoenix, harbor):
    tools = environment(f"product-{harbor}-harbor", HARBOR[harbor], "faker", "-e", str(ROOT))
    command = {
        "plugins": ["phoenix"],
        "plugin_kwargs": {"endpoint": real_phoenix.url, "dataset": f"regraded-{harbor}"},
        "harbor": tools / "harbor",
    }
    source = simulator.run(SOURCE, **command)

    regrade = simulator.run(regrade_of(source), **command)

    assert regrade.exit_code == 0, regrade.output
    client = Client(base_url=real_phoenix.url)
    dataset = client.datasets.get_dataset(dataset=f"regraded-{harbor}")
    again, first = client.experiments.list(dataset_id=dataset.id)
    spans = client.spans.get_spans(project_identifier=again["project_name"])
    assert {span["span_kind"] for span in spans} == {"CHAIN"}
    assert sum("/redirects/traces/" in str(span["attributes"]) for span in spans) == 4
    answer = ask("compare", first["id"], again["id"], "--endpoint", real_phoenix.url)
    assert (answer["ci"], paths(answer["changes"])) == ([-0.5, -0.5], ["tasks.a.grader"])


def test_bisect_spends_nothing_on_a_change_of_grading(simulator):
    source = simulator.play_sync(SOURCE)
    regrade = simulator.play_sync(regrade_of(source))

    assert "hold the same attempts" in refusal("bisect", source.folder, regrade.folder)


def test_a_warning_says_when_the_sources_traces_are_not_in_phoenix(record, simulator, capsys):
    record(regrade_of(simulator.play_sync(SOURCE)))
    assert "Phoenix has no trace of first" in capsys.readouterr().err

    record(regrade_of(record(replace(SOURCE, name="known")), name="linked"))
    assert "Phoenix has no trace" not in capsys.readouterr().err
