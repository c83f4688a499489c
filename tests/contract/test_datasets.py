from unittest.mock import ANY

import pytest

from tests.contract.client import data, eventually, said, unique, unknown_id

AB = {"a": {"q": 1}, "b": {"q": 2}}


def counts(response):
    uploaded = data(response)
    return [uploaded[f"num_{change}_examples"] for change in ("created", "updated", "deleted")]


@pytest.mark.parametrize("action", ["create", "append", "update"])
def test_every_action_creates_a_missing_dataset(phoenix, action):
    name = unique()
    response = phoenix.upload(name, AB, action, description="Two questions")

    assert counts(response) == [2, 0, 0]
    dataset = data(phoenix.get(f"/v1/datasets/{data(response)['dataset_id']}"))
    assert dataset == {
        "id": data(response)["dataset_id"],
        "name": name,
        "description": "Two questions",
        "metadata": {},
        "created_at": ANY,
        "updated_at": ANY,
        "example_count": 2,
    }
    assert dataset["created_at"].endswith("+00:00")
    assert data(phoenix.get("/v1/datasets", name=name)) == [dataset]


def test_names_match_exactly(phoenix, setup):
    assert data(phoenix.get("/v1/datasets", name=setup.name.upper())) == []
    assert data(phoenix.get("/v1/datasets", name=setup.name[:-1])) == []


def test_datasets_are_listed_newest_first_by_ten(phoenix):
    ids = [data(phoenix.upload(unique(), {}))["dataset_id"] for _ in range(11)][::-1]

    first = phoenix.get("/v1/datasets", cursor=ids[0])

    assert [dataset["id"] for dataset in data(first)] == ids[:10]
    assert first.json()["next_cursor"] == ids[10]


def test_a_dataset_that_never_had_an_example_cannot_be_read_by_id(phoenix, setup):
    always_empty = data(phoenix.upload(unique(), {}))["dataset_id"]
    phoenix.upload(setup.name, {})

    assert phoenix.get(f"/v1/datasets/{always_empty}").status_code == 500
    assert data(phoenix.get(f"/v1/datasets/{setup.dataset}"))["example_count"] == 0


def test_example_shape(phoenix):
    uploaded = data(
        phoenix.upload(unique(), {"a": {"q": 1}}, outputs=[{"o": 2}], metadata=[{"m": 3}])
    )

    listed = data(phoenix.get(f"/v1/datasets/{uploaded['dataset_id']}/examples"))

    example = {"id": "a", "node_id": ANY, "updated_at": ANY}
    example |= {"input": {"q": 1}, "output": {"o": 2}, "metadata": {"m": 3}}
    assert listed == {
        "dataset_id": uploaded["dataset_id"],
        "version_id": uploaded["version_id"],
        "filtered_splits": [],
        "examples": [example | ({"source": None} if phoenix.profile.shows_example_sources else {})],
    }


def test_create_refuses_a_taken_name(phoenix, setup):
    refused = phoenix.upload(setup.name, AB, "create")

    assert said(refused) == (409, f'A dataset named "{setup.name}" already exists.')


def test_append_keeps_what_update_deletes(phoenix, setup):
    assert counts(phoenix.upload(setup.name, {"b": {"q": 9}, "c": {}}, "append")) == [1, 1, 0]
    assert list(phoenix.examples(setup.dataset)) == ["a", "b", "c"]

    assert counts(phoenix.upload(setup.name, {"c": {}}, "update")) == [0, 0, 2]
    assert list(phoenix.examples(setup.dataset)) == ["c"]
    assert phoenix.examples(setup.dataset, version_id=setup.version)["b"]["input"] == {"q": 2}


def test_order_and_the_spelling_of_a_number_make_no_version(phoenix, setup):
    same = phoenix.upload(setup.name, {"b": {"q": 2.0}, "a": {"q": 1}}, description="Ignored")

    assert data(same)["version_id"] == setup.version
    assert counts(same) == [0, 0, 0]
    assert data(phoenix.get(f"/v1/datasets/{setup.dataset}"))["description"] == ""


@pytest.mark.parametrize(
    "change",
    [{"inputs": [{"q": True}]}, {"outputs": [{"o": 1}]}, {"metadata": [{"m": None}]}],
    ids=str,
)
def test_a_change_of_content_makes_a_version(phoenix, setup, change):
    body = {"name": setup.name, "action": "append", "inputs": [{"q": 1}], "example_ids": ["a"]}

    changed = data(phoenix.post("/v1/datasets/upload", body | change, sync=1))["version_id"]

    version = {"description": None, "metadata": {}, "created_at": ANY}
    assert phoenix.pages(f"/v1/datasets/{setup.dataset}/versions", limit=1) == [
        [version | {"version_id": changed}],
        [version | {"version_id": setup.version}],
    ]


def test_a_deleted_example_regains_its_node_id_and_its_place(phoenix, setup):
    phoenix.upload(setup.name, {"b": AB["b"]})

    assert counts(phoenix.upload(setup.name, {"a": {"q": 5}}, "append")) == [1, 0, 0]
    assert [each["node_id"] for each in phoenix.examples(setup.dataset).values()] == [
        setup.a,
        setup.b,
    ]


def test_examples_without_an_id_match_by_content(phoenix, setup):
    twice = {"x": AB["a"], "y": AB["a"]}

    assert counts(phoenix.upload(setup.name, twice, example_ids=None)) == [1, 0, 1]
    kept, added = phoenix.examples(setup.dataset).values()
    assert (kept["id"], added["id"]) == ("a", added["node_id"])


def test_a_node_id_names_an_example_only_if_it_is_in_the_dataset(phoenix, setup):
    stranger = unknown_id("DatasetExample")

    assert counts(phoenix.upload(setup.name, {setup.a: {"q": 7}}, "append")) == [0, 1, 0]
    assert said(phoenix.upload(setup.name, {stranger: {}})) == (
        422,
        f"No examples found in this dataset with the following IDs: '{stranger}'",
    )
    assert {id_: each["input"] for id_, each in phoenix.examples(setup.dataset).items()} == {
        "a": {"q": 7},
        "b": {"q": 2},
    }


def test_splits_are_not_versioned(phoenix, setup):
    easy, hard = unique("easy"), unique("hard")

    response = phoenix.upload(setup.name, AB, splits=[[easy, f" {hard} "], hard])

    assert (data(response)["version_id"], counts(response)) == (setup.version, [0, 2, 0])
    assert list(phoenix.examples(setup.dataset, split=easy)) == ["a"]
    assert list(phoenix.examples(setup.dataset, split=[easy, hard])) == ["a", "b"]
    listed = data(phoenix.get(f"/v1/datasets/{setup.dataset}/examples", split=hard))
    assert listed["filtered_splits"] == [hard]


def test_an_upload_replaces_splits_only_if_it_sends_them(phoenix, setup):
    split = unique()
    phoenix.upload(setup.name, AB, splits=[split, split])

    phoenix.upload(setup.name, AB)
    assert list(phoenix.examples(setup.dataset, split=split)) == ["a", "b"]

    phoenix.upload(setup.name, {"a": AB["a"]}, "append", splits=[None])
    assert list(phoenix.examples(setup.dataset, split=split)) == ["b"]

    phoenix.upload(setup.name, {"a": AB["a"]})
    phoenix.upload(setup.name, AB)
    assert phoenix.examples(setup.dataset, split=split) == {}


def test_split_names_are_server_wide(phoenix, setup):
    path, split = f"/v1/datasets/{setup.dataset}/examples", unique()
    assert said(phoenix.get(path, split=split)) == (404, f"Dataset splits not found: {split}")

    phoenix.upload(unique(), {"x": {}}, splits=[split])

    assert phoenix.examples(setup.dataset, split=split) == {}


def test_examples_of_an_unknown_version(phoenix, setup):
    version = unknown_id("DatasetVersion")

    response = phoenix.get(f"/v1/datasets/{setup.dataset}/examples", version_id=version)

    assert said(response) == (404, f"No dataset version with id {version} can be found.")


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"name": ""}, "Dataset name is required"),
        ({"inputs": None}, "input is required"),
        ({"inputs": [1, 2]}, "Input should be a list containing only dictionary objects"),
        (
            {"outputs": [{}]},
            "outputs should be a list of same length as input containing only dictionary objects",
        ),
        ({"splits": "s"}, "splits must be a list"),
        ({"splits": ["s"]}, "splits must have same length as inputs (1 != 2)"),
        ({"splits": [1, 2]}, "Split value must be a string, list of strings, or None, got int"),
        ({"splits": [[1], []]}, "Split value must be a string or None, got int"),
        ({"example_ids": [1, 2]}, "example_ids must contain only strings or None"),
        ({"example_ids": ["a", "a"]}, "Duplicate example_id in request: 'a'"),
        ({"action": "merge"}, "Invalid dateset action: merge"),
    ],
)
def test_malformed_uploads(phoenix, change, text):
    body = {"name": unique(), "inputs": [{}, {}]} | change

    assert said(phoenix.post("/v1/datasets/upload", body, sync=1)) == (422, text)


def test_a_csv_form(phoenix):
    split, path = unique(), "/v1/datasets/upload?sync=1"
    table = {"file": ("t.csv", f"q,part\n1,{split}\n2,\n", "text/csv")}
    form = {"name": unique(), "input_keys[]": "q", "split_keys[]": "part"}

    dataset = data(phoenix.http.post(path, data=form, files=table))["dataset_id"]
    misnamed = phoenix.http.post(path, data=form | {"input_keys[]": "x"}, files=table)

    assert [each["input"] for each in phoenix.examples(dataset, split=split).values()] == [
        {"q": "1"}
    ]
    assert misnamed.status_code == 422
    assert misnamed.text.startswith("input keys not found in column headers")
    assert phoenix.http.post(path, data=form, files={"other": b""}).status_code == 500


def test_a_cursor_from_another_dataset_finds_no_versions(phoenix, setup):
    foreign = data(phoenix.upload(unique(), {}))["version_id"]

    assert data(phoenix.get(f"/v1/datasets/{setup.dataset}/versions", cursor=foreign)) == []


def test_an_upload_must_be_a_json_object(phoenix):
    path = "/v1/datasets/upload"
    as_text = phoenix.http.post(path, content="{}", headers={"content-type": "text/plain"})

    assert said(phoenix.http.post(path, content="{}")) == (400, "Missing content-type header")
    assert said(as_text) == (422, "Invalid request Content-Type")
    assert phoenix.post(path, []).status_code == 500


def test_without_sync_even_a_conflict_answers_null(phoenix, setup):
    name = unique()

    assert said(phoenix.post("/v1/datasets/upload", {"name": name, "inputs": [{}]})) == (
        200,
        "null",
    )
    [dataset] = eventually(lambda: data(phoenix.get("/v1/datasets", name=name)))
    assert dataset["example_count"] == 1
    assert phoenix.post("/v1/datasets/upload", {"name": setup.name, "inputs": [{}]}).text == "null"


def test_deleting_a_dataset_takes_its_experiments_and_frees_its_name(phoenix, setup):
    phoenix.run(setup.experiment, setup.a)

    assert phoenix.http.delete(f"/v1/datasets/{setup.dataset}").status_code == 204

    assert phoenix.get(f"/v1/experiments/{setup.experiment}").status_code == 404
    assert phoenix.runs(setup.experiment) == []
    assert counts(phoenix.upload(setup.name, AB, "create")) == [2, 0, 0]
