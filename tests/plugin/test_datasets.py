import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import pytest
from harbor.job import Job
from harbor.models.job.config import DatasetConfig
from harbor.models.trial.config import TaskConfig
from harbor.tasks.client import BatchDownloadResult, TaskClient, TaskDownloadResult

from phoenix_harbor_fakes.simulator import Dataset, Scenario, Simulator, Step, Task

FOUR = Scenario(tasks=["a", "b", "c", "d"])


def example_ids(dataset):
    return sorted(example.id for example in dataset.examples)


def upload(fake_phoenix, **body):
    httpx.post(f"{fake_phoenix.url}/v1/datasets/upload?sync=true", json=body).raise_for_status()


def with_reference(content, path="tests/expected.json"):
    toml = f"[metadata.arize-phoenix]\nreference_output_path = {json.dumps(path)}\n"
    return Scenario(tasks=[Task("a", toml=toml, files={"tests/expected.json": content})])


@pytest.mark.parametrize(
    ("kind", "name"),
    [("local", "suite"), ("registry", "suite"), ("git", "suite"), ("direct", "harbor-task/a")],
)
def test_the_source_names_the_dataset(record, fake_phoenix, kind, name):
    record(Scenario(tasks=["a"], dataset=Dataset("suite", kind=kind)))

    [dataset] = fake_phoenix.datasets
    assert (dataset.name, example_ids(dataset)) == (name, ["a"])


def test_a_published_package(record, simulator, fake_phoenix, monkeypatch):
    """Only Harbor's calls to its hosted registry are stood in for. Harbor builds the job."""
    scenario = with_reference('"yes"')
    folder, digest = simulator.prepare(scenario).task_folders["a"], "ab" * 32

    async def list_tasks(dataset, *_, **__):
        return [TaskConfig(name="acme/a", ref=f"sha256:{digest}", source=dataset.name)]

    async def download(client, task_ids, *_, **__):
        cached = TaskDownloadResult(
            path=folder, download_time_sec=0, cached=True, content_hash=digest
        )
        return BatchDownloadResult(results=[cached for _ in task_ids], total_time_sec=0)

    async def no_metrics(*_):
        pass

    monkeypatch.setattr(DatasetConfig, "get_task_configs", list_tasks)
    monkeypatch.setattr(TaskClient, "download_tasks", download)
    monkeypatch.setattr(Job, "_resolve_dataset_metrics", no_metrics)

    job = record(replace(scenario, config={"datasets": [{"name": "acme/suite"}]}))

    [locked] = json.loads((job.folder / "lock.json").read_text())["trials"]
    assert (locked["task"]["type"], locked["task"]["digest"]) == ("package", f"sha256:{digest}")
    [dataset] = fake_phoenix.datasets
    [example] = dataset.examples
    assert (dataset.name, example.id) == ("acme/suite", "acme/a")
    assert example.metadata["task_digest"] == f"sha256:{digest}"
    assert example.output["messages"][0]["content"] == "yes"
    assert fake_phoenix.scores() == [("acme/a", 1.0)]


def test_an_example_holds_the_task_and_no_env_value(record, fake_phoenix):
    toml = '[task]\nname = "acme/ship"\n[verifier.env]\nJUDGE = "hidden"\n'
    steps = [Step("build", instruction="Build it."), Step("publish", instruction="Publish it.")]
    one = Task("one", instruction="\ufeffDo it.\r\nСейчас.")
    record(Scenario(tasks=[one, Task("ship", steps=steps, toml=toml)]))

    one, ship = sorted(fake_phoenix.datasets[0].examples, key=lambda example: example.id)
    assert one.input == {"task_id": "one", "task_name": "one", "instruction": "Do it.\nСейчас."}
    assert (ship.id, ship.input["task_name"]) == ("ship", "acme/ship")
    assert ship.input["steps"] == [
        {"name": "build", "instruction": "Build it."},
        {"name": "publish", "instruction": "Publish it."},
    ]
    assert ship.metadata["task_config"]["verifier"]["env"] == ["JUDGE"]


def test_only_a_change_makes_a_version_and_old_experiments_keep_theirs(record, fake_phoenix):
    record(Scenario(tasks=["a", "b"]))
    record(Scenario(tasks=["a", "b"]))
    record(Scenario(tasks=["a", "b", "c"]))
    record(Scenario(tasks=["a", Task("b", files={"tests/new.txt": "x"}), "c"]))
    record(Scenario(tasks=["a", "c"]))

    [dataset] = fake_phoenix.datasets
    versions = [version.id for version in dataset.versions]
    assert [versions.index(e.version_id) for e in fake_phoenix.experiments] == [0, 0, 1, 2, 3]
    assert example_ids(dataset) == ["a", "c"]


@pytest.mark.parametrize(
    "selection",
    [{"include": ["a"]}, {"exclude": ["b", "c", "d"]}, {"limit": 1}, {"kind": "direct"}],
)
def test_a_smoke_run_removes_nothing_and_covers_only_its_task(record, fake_phoenix, selection):
    record(FOUR)
    first = fake_phoenix.datasets[0].examples[0]
    parts = {"inputs": [first.input], "outputs": [first.output], "metadata": [first.metadata]}
    upload(
        fake_phoenix, name="simulated", action="append", example_ids=["a"], splits=["mine"], **parts
    )
    tasks = ["a"] if "kind" in selection else FOUR.tasks

    for _ in range(2):
        record(
            Scenario(tasks=tasks, dataset=Dataset("simulated", **selection)), dataset="simulated"
        )

    [dataset] = fake_phoenix.datasets
    assert (example_ids(dataset), len(dataset.versions)) == (["a", "b", "c", "d"], 1)
    assert [e.id for e in fake_phoenix.experiments[-1].examples.values()] == ["a"]
    assert "mine" in dataset.splits_of(first)


def test_an_example_that_a_user_added_survives_a_removal(record, fake_phoenix):
    record(FOUR)
    upload(fake_phoenix, name="simulated", action="append", example_ids=["mine"], inputs=[{"q": 1}])

    record(Scenario(tasks=["a"]), allow_mass_removal=True)

    assert example_ids(fake_phoenix.datasets[0]) == ["a", "mine"]
    assert [e.id for e in fake_phoenix.experiments[-1].examples.values()] == ["a"]


def test_a_task_that_harbor_skips_is_named_and_not_removed(record, simulator, fake_phoenix, capsys):
    record(FOUR)
    job = simulator.prepare(FOUR)
    toml = job.task_folders["b"] / "task.toml"
    toml.write_text(toml.read_text(), encoding="utf-8-sig")

    record(job)

    assert "skips the task 'b': task.toml starts with a byte-order mark" in capsys.readouterr().err
    assert example_ids(fake_phoenix.datasets[0]) == ["a", "b", "c", "d"]


def test_a_symlinked_task_is_not_taken_for_a_skipped_one(record, simulator, tmp_path, capsys):
    job = simulator.prepare(FOUR)
    folder = job.task_folders["a"]
    folder.with_name("01-first").symlink_to(folder.rename(tmp_path / "a"))

    assert len(record(job).trials) == 4
    assert "skips" not in capsys.readouterr().err


def test_a_users_own_dataset_is_refused_untouched(record, fake_phoenix):
    upload(fake_phoenix, name="mine", action="create", inputs=[{"q": 1}])
    fake_phoenix.requests.clear()

    assert "no Harbor plugin made" in record.refusal(FOUR, dataset="mine")
    assert fake_phoenix.requests.writes == []


def test_sync_dataset_false_writes_no_version(record, fake_phoenix):
    assert "lacks 4 of this job's tasks" in record.refusal(FOUR, sync_dataset=False)
    record(FOUR)

    record(Scenario(tasks=[Task("a", instruction="Edited.")]), sync_dataset=False)

    assert len(fake_phoenix.datasets[0].versions) == 1
    assert [run.example_id for run in fake_phoenix.experiments[-1].runs] == ["a"]
    assert "(e)" in record.refusal(Scenario(tasks=["a", "e"]), sync_dataset=False)


def test_several_direct_tasks_are_named_as_ingest_names_them(
    record, ingest, simulator, fake_phoenix
):
    scenario = Scenario(tasks=["a", "b"], dataset=Dataset("x", kind="direct"))

    record(scenario)
    ingest(simulator.play_sync(scenario).folder)
    record(scenario, dataset="pair")

    names = [dataset.name.rpartition("-")[0] or dataset.name for dataset in fake_phoenix.datasets]
    assert names == ["harbor-tasks/a-and-1-more", "pair"]
    assert [example_ids(dataset) for dataset in fake_phoenix.datasets] == [["a", "b"]] * 2


def test_two_direct_tasks_with_one_id_are_refused(record, simulator, fake_phoenix):
    folder = simulator.prepare(Scenario(tasks=["a"])).task_folders["a"]
    twice = {"datasets": [], "tasks": [{"path": str(folder)}] * 2}

    assert "Several tasks have the id" in record.refusal(Scenario(tasks=["a"], config=twice))
    assert fake_phoenix.requests == []


def test_jobs_that_start_together_share_the_dataset(record, fake_phoenix, tmp_path):
    def run(task):
        with Simulator(tmp_path / task) as simulator:
            scenario = replace(FOUR, dataset=Dataset("shared", include=["a", task]))
            simulator.play_sync(scenario, [record.plugin()])

    with ThreadPoolExecutor() as pool:
        list(pool.map(run, ["b", "c"]))

    covered = [sorted(e.id for e in x.examples.values()) for x in fake_phoenix.experiments]
    assert sorted(covered) == [["a", "b"], ["a", "c"]]
    assert len(fake_phoenix.runs) == 4


@pytest.mark.parametrize(
    ("content", "output"),
    [
        ('{"sum": 3}', {"sum": 3}),
        ('\ufeff{\r\n"сумма": "三"\r\n}\r\n', {"сумма": "三"}),
        ('"Done."', {"messages": [{"role": "assistant", "content": "Done."}]}),
    ],
)
def test_a_reference_output(record, fake_phoenix, content, output):
    record(with_reference(content))

    assert fake_phoenix.datasets[0].examples[0].output == output


def test_a_reference_file_that_is_not_named_is_ignored(record, fake_phoenix):
    record(Scenario(tasks=[Task("a", files={"tests/expected.json": "{}, broken"})]))

    assert fake_phoenix.datasets[0].examples[0].output == {}


def test_editing_a_reference_outside_harbors_digest_makes_a_version(
    record, simulator, fake_phoenix
):
    for answer in ('"one"', '"two"'):
        job = simulator.prepare(with_reference("{}", path="answer.json"))
        (job.task_folders["a"] / "answer.json").write_text(answer)
        record(job)

    assert len(fake_phoenix.datasets[0].versions) == 2


@pytest.mark.parametrize(
    ("content", "path", "cause"),
    [
        ("[1]", "tests/expected.json", "a JSON object or a string"),
        ("null", "tests/expected.json", "a JSON object or a string"),
        ('{"a": ', "tests/expected.json", "not valid UTF-8 JSON"),
        ('{"a": NaN}', "tests/expected.json", "NaN"),
        ('{"a": 1, "a": 2}', "tests/expected.json", "'a' has two values"),
        ('"x"'.encode("utf-16"), "tests/expected.json", "not valid UTF-8"),
        ('{"a":' * 500 + "1" + "}" * 500, "tests/expected.json", "nested more than 100"),
        ("{}", "tests/missing.json", "there is no file"),
        ("{}", "/tests/expected.json", "must be relative"),
        ("{}", "tests/../tests/expected.json", "without '..'"),
        ("{}", 3, "a path in quotes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_reference_stops_the_job(record, content, path, cause):
    message = record.refusal(with_reference(content, path))

    assert cause in message
    assert "task.toml" in message


def test_a_reference_cannot_be_a_symlink_out_of_the_task(record, simulator, tmp_path):
    job = simulator.prepare(with_reference("{}", path="answer.json"))
    (tmp_path / "outside.json").write_text("{}")
    (job.task_folders["a"] / "answer.json").symlink_to(tmp_path / "outside.json")

    assert "symlink that leaves" in record.refusal(job)
