"""`ingest --merge`."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from phoenix_harbor.cli import app
from phoenix_harbor_fakes.phoenix import FakePhoenix
from phoenix_harbor_fakes.simulator import (
    Agent,
    Crash,
    Dataset,
    Finish,
    Kill,
    Scenario,
    Task,
    Trial,
)
from tests.analysis.command import ask
from tests.shards.sharding import IN_ORDER, check_whole


@pytest.fixture
def play(simulator):
    return lambda **fields: simulator.play_sync(Scenario(**{"tasks": list("ab")} | fields))


def sizes(fake):
    return [(len(e.examples), e.repetitions, len(e.runs)) for e in fake.experiments]


def test_an_analysis_counts_merged_trials_once(play, ingest, fake_phoenix):
    one, two, three = (play(name=name).folder for name in ("one", "two", "three"))
    for words in ([one, two, three], ["--merge", one, two]):
        assert ingest(*words)[0] == 0
    dataset, phoenix = fake_phoenix.datasets[0].name, ("--endpoint", fake_phoenix.url)

    assert sorted(job["trials"] for job in ask("history", dataset, *phoenix)["jobs"]) == [2, 4]

    assert ingest("--merge", two, three)[0] == 0
    assert len(ask("report", dataset, *phoenix)["trials"]) == 6
    overlapping = ask("compare", *(e.id for e in fake_phoenix.experiments[-2:]), *phoenix)
    assert "2 attempt(s) are in both A and B" in overlapping["notes"][0]


def test_passes_become_repetitions_and_a_repeat_adds_nothing(play, ingest, fake_phoenix, tmp_path):
    first = play(name="one", trials=[Trial("a", [Crash("RuntimeError")])])
    second = play(name="two", repetitions=2)
    assert ingest("--merge", "--dry-run", first.folder, second.folder)[0] == 0
    assert fake_phoenix.requests.writes == []

    code, answer = ingest("--merge", second.folder, first.folder)

    assert (code, sizes(fake_phoenix)) == (0, [(2, 3, 6)])
    assert fake_phoenix.experiments[0].name == "one + two · scripted · simulated/model-1"
    assert answer["experiments"][0]["merged"] == [str(first.folder), str(second.folder)]
    check_whole(fake_phoenix, first, second)
    copy = shutil.copytree(first.folder, tmp_path / "copy")
    fake_phoenix.requests.clear()
    assert ingest("--merge", first.folder.parent, copy)[0] == 0
    assert fake_phoenix.requests.writes == []


@pytest.mark.parametrize("kind", ["local", "direct"])
def test_shards_made_by_hand_are_one_repetition(play, ingest, fake_phoenix, kind):
    jobs = [play(tasks=[name], dataset=Dataset(kind=kind)) for name in "abc"]

    assert ingest("--merge", *(job.folder for job in jobs))[0] == 0

    assert sizes(fake_phoenix) == [(3, 1, 3)]
    check_whole(fake_phoenix, *jobs)


def test_one_more_pass_makes_a_larger_experiment_and_leaves_the_others(
    play, record, simulator, fake_phoenix
):
    def merge():
        words = ["ingest", "--merge", str(simulator.jobs_folder), "--endpoint", fake_phoenix.url]
        return CliRunner().invoke(app, words)

    record(Scenario(tasks=list("ab")), dataset="chosen"), play()
    assert "1 earlier experiment(s) hold some of the same trials" in merge().stderr
    play()

    assert "2 earlier experiment(s)" in merge().stderr
    assert sizes(fake_phoenix) == [(2, 1, 2), (2, 2, 4), (2, 3, 6)]
    assert [dataset.name for dataset in fake_phoenix.datasets] == ["chosen"]


def test_a_pass_that_is_resumed_later_fills_its_own_gaps(play, simulator, ingest, fake_phoenix):
    crashing = [Trial("a", [Crash("RuntimeError")], rerun=[Finish()])]
    first = play(trials=crashing, interrupt=Kill("b", moment="agent"), **IN_ORDER)
    second = play(trials=crashing, **IN_ORDER)
    ingest("--merge", simulator.jobs_folder)
    assert sizes(fake_phoenix) == [(2, 2, 3)]

    simulator.resume_sync(first, filter_errors=["RuntimeError"])

    assert ingest("--merge", simulator.jobs_folder)[0] == 0
    check_whole(fake_phoenix, first, second)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"agents": [Agent("other")]}, "other with simulated/model-1"),
        ({"agents": [Agent(model="bigger")]}, "scripted with bigger"),
        ({"agents": [Agent(kwargs={"temperature": 1})]}, "agent.kwargs"),
        ({"tasks": [Task("a", instruction="Easier.")]}, "different revisions of the task 'a'"),
        ({"dataset": Dataset("another")}, "different datasets (simulated, another)"),
    ],
)
def test_what_is_no_repetition_is_refused(play, ingest, fake_phoenix, fields, cause):
    code, answer = ingest("--merge", play().folder, play(**fields).folder)

    assert (code, fake_phoenix.requests.writes) == (2, [])
    assert cause in answer["error"]


def test_the_user_can_say_that_a_difference_does_not_matter(play, ingest, fake_phoenix):
    jobs = [play(), play(config={"timeout_multiplier": 2}, dataset=Dataset("another"))]
    flags = ["--harness-ignore", "timeout_multiplier", "--dataset", "both"]

    assert ingest("--merge", *flags, *(job.folder for job in jobs))[0] == 0

    check_whole(fake_phoenix, *jobs)


def test_nothing_is_merged_if_a_path_is_wrong(play, ingest, fake_phoenix, tmp_path):
    code, _ = ingest("--merge", play().folder, play().folder, tmp_path / "mistyped")

    assert (code, fake_phoenix.experiments) == (2, [])


def test_each_dataset_of_the_passes_is_merged_by_itself(play, simulator, ingest, fake_phoenix):
    direct = simulator.prepare(Scenario(tasks=["c"], dataset=Dataset("small"))).task_folders["c"]
    folders = [play(config={"tasks": [{"path": str(direct)}]}).folder for _ in range(2)]

    for _ in range(2):
        assert ingest("--merge", *folders)[0] == 0

    assert sorted(sizes(fake_phoenix)) == [(1, 2, 2), (2, 2, 4)]


@pytest.mark.parametrize("other_pass", ["whole", "other dataset only"])
def test_a_dataset_that_a_pass_has_not_reached_keeps_room_for_it(
    play, simulator, ingest, fake_phoenix, other_pass
):
    two = IN_ORDER | {
        "dataset": Dataset("first", tasks=["a"]),
        "more_datasets": [Dataset("second", tasks=["b"])],
    }
    jobs = [play(**two, interrupt=Kill("b")), play(**two)]
    if other_pass != "whole":
        shutil.rmtree(jobs[1].trial("a").folder)
    assert ingest("--merge", simulator.jobs_folder)[0] == 0

    for job in jobs:
        simulator.resume_sync(job)

    assert ingest("--merge", simulator.jobs_folder)[0] == 0
    assert sizes(fake_phoenix) == [(1, 2, 2), (1, 2, 2)]


def test_declared_shards_go_to_their_experiment_or_to_a_new_one_elsewhere(
    sharder, simulator, ingest, fake_phoenix
):
    jobs = [
        simulator.play_sync(one) for one in sharder(Scenario(tasks=list("ab"), repetitions=2), 3)
    ]

    with FakePhoenix() as other:
        assert ingest(simulator.jobs_folder, url=other.url)[0] == 2
        for fake in (fake_phoenix, other):
            assert ingest("--merge", simulator.jobs_folder, url=fake.url)[0] == 0
            assert sizes(fake) == [(2, 2, 4)]
            check_whole(fake, *jobs)


def test_a_real_job_that_was_cut_in_two(samples, ingest, fake_phoenix, tmp_path):
    source = samples / "jobs" / "ab-kimi-with"
    for number, trial in enumerate(sorted(source.glob("*__*"))):
        folder = shutil.copytree(
            trial, tmp_path / "passes" / trial.name, copy_function=shutil.copyfile
        )
        folder.chmod(0o700)
        result = json.loads((folder / "result.json").read_text())
        result["config"]["job_id"] = f"pass-{number % 2}"
        (folder / "result.json").write_text(json.dumps(result))

    assert ingest("--merge", tmp_path / "passes")[0] == 0

    assert sizes(fake_phoenix) == [(1, 4, 4)]
