import re

import pytest

from tests.contract.client import data, said, unique, unknown_id


def test_health_and_version(phoenix):
    version = phoenix.profile.server_version

    assert said(phoenix.get("/healthz")) == (200, "OK")
    assert said(phoenix.get("/arize_phoenix_version")) == (200, version)
    assert phoenix.get("/v1/datasets/x").headers["x-phoenix-server-version"] == version


@pytest.mark.parametrize("path", ["/", "/v1/datasets/", "/wrong-prefix/v1/datasets"])
def test_get_on_an_unknown_path_is_the_web_app(phoenix, path):
    response = phoenix.get(path)

    assert response.status_code == 200
    assert response.headers["content-type"].startswith("text/html")


@pytest.mark.parametrize("method", ["POST", "PATCH"])
def test_writing_to_an_unknown_path_is_405(phoenix, method):
    assert said(phoenix.post("/wrong-prefix/v1/traces", {}, method)) == (405, "Method Not Allowed")


@pytest.mark.parametrize(
    ("request_line", "kind", "malformed", "mistyped", "unknown"),
    [
        (
            "GET /v1/datasets/{}",
            "Dataset",
            (422, "Invalid dataset ID format: {}"),
            (404, "ID {} refers to a fSpan"),
            (404, "Dataset with ID {} not found"),
        ),
        (
            "DELETE /v1/datasets/{}",
            "Dataset",
            (422, "Invalid Dataset ID: {}"),
            (422, "Invalid Dataset ID: {}"),
            (404, "Dataset does not exist"),
        ),
        (
            "GET /v1/datasets/{}/versions",
            "Dataset",
            (422, "Invalid Dataset ID: {}"),
            (422, "Invalid Dataset ID: {}"),
            None,
        ),
        (
            "GET /v1/datasets/{}/examples",
            "Dataset",
            (422, "Invalid dataset ID format: {}"),
            (404, "ID {} refers to a Span"),
            (404, "No dataset with id {} can be found."),
        ),
        (
            "GET /v1/datasets/{}/experiments",
            "Dataset",
            (422, "Invalid dataset ID format: {}"),
            (404, "Dataset with ID {} does not exist"),
            None,
        ),
        (
            "POST /v1/datasets/{}/experiments",
            "Dataset",
            (422, "Invalid dataset ID format: {}"),
            (404, "Dataset with ID {} does not exist"),
            (404, "Dataset with ID {} does not exist"),
        ),
        *(
            (
                line,
                "Experiment",
                (422, "Invalid experiment ID format: {}"),
                (404, "Experiment with ID {} does not exist"),
                unknown,
            )
            for line, unknown in {
                "GET /v1/experiments/{}": (404, "Experiment with ID {} does not exist"),
                "DELETE /v1/experiments/{}": (404, "Experiment does not exist"),
                "GET /v1/experiments/{}/runs": None,
            }.items()
        ),
        (
            "GET /v1/experiments/{}/json",
            "Experiment",
            (422, "Invalid experiment ID format: {}"),
            (422, "Invalid experiment ID: {}"),
            (404, "Experiment not found"),
        ),
        (
            "GET /v1/projects/{}",
            "Project",
            (404, "Project with name {} not found"),
            (404, "Project with name {} not found"),
            (404, "Project with ID {} not found"),
        ),
        (
            "DELETE /v1/traces/{}",
            "Trace",
            (404, "Trace with trace_id '{}' not found"),
            (404, "Trace with trace_id '{}' not found"),
            (404, "Trace with relay ID '{}' not found"),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_answers_to_bad_ids(phoenix, request_line, kind, malformed, mistyped, unknown):
    method, path = request_line.split()
    for id_, expected in [
        ("nonsense", malformed),
        (unknown_id("Span"), mistyped),
        (unknown_id(kind), unknown),
    ]:
        response = phoenix.post(path.format(id_), {}, method)

        if expected is None:
            assert response.json() == {"data": [], "next_cursor": None}
        else:
            # In two messages, Phoenix 15 forgets to fill in the id.
            text = re.sub(r"\{\w+_globalid\}", id_, response.text)
            assert (response.status_code, text) == (expected[0], expected[1].format(id_))
            assert response.headers["content-type"].startswith("text/plain")


def test_a_schema_error_is_json_that_echoes_the_input(phoenix):
    response = phoenix.get("/v1/datasets", limit=0)

    assert response.status_code == 422
    assert response.json()["detail"] == [
        {
            "type": "greater_than",
            "loc": ["query", "limit"],
            "msg": "Input should be greater than 0",
            "input": "0",
            "ctx": {"gt": 0},
        }
    ]


@pytest.mark.parametrize(
    ("body", "content_type", "problem", "place"),
    [
        (b"", "application/json", "missing", ["body"]),
        (b'{"a"', "application/json", "json_invalid", ["body", 4]),
        (b"[{}]", "application/json", "model_attributes_type", ["body"]),
        (b"{}", "text/plain", "model_attributes_type", ["body"]),
    ],
)
def test_bodies_that_are_no_json_object(phoenix, body, content_type, problem, place):
    response = phoenix.http.post(
        "/v1/experiment_evaluations", content=body, headers={"content-type": content_type}
    )

    assert response.status_code == 422
    assert [(each["type"], each["loc"]) for each in response.json()["detail"]] == [(problem, place)]


def test_bad_cursors(phoenix, setup):
    for path, text in {
        "/v1/datasets": "Invalid cursor format: x",
        f"/v1/datasets/{setup.dataset}/versions": "Invalid cursor( format)?: x",
        f"/v1/datasets/{setup.dataset}/experiments": "Invalid cursor format: x",
        f"/v1/experiments/{setup.experiment}/runs": "Invalid cursor format: x",
        f"/v1/projects/{setup.project}/spans": "Invalid cursor",
    }.items():
        response = phoenix.get(path, cursor="x")

        assert response.status_code == 422
        assert re.fullmatch(text, response.text)


def test_projects_are_created_read_and_deleted(phoenix):
    name = unique()
    made = data(phoenix.post("/v1/projects", {"name": name, "description": "Ours"}))

    assert made == {"id": made["id"], "name": name, "description": "Ours"}
    assert data(phoenix.get(f"/v1/projects/{name}")) == made
    assert data(phoenix.get(f"/v1/projects/{made['id']}")) == made
    assert made in data(phoenix.get("/v1/projects"))
    assert phoenix.post("/v1/projects", {"name": name}).status_code == 500
    assert phoenix.http.delete(f"/v1/projects/{name}").status_code == 204
    assert phoenix.get(f"/v1/projects/{name}").status_code == 404


def test_the_default_project_always_exists(phoenix):
    refused = phoenix.http.delete("/v1/projects/default")

    assert said(refused) == (403, "The default project cannot be deleted")
    assert data(phoenix.get("/v1/projects/default"))["description"] == "Default project"


def test_the_user_is_anonymous_unless_keys_are_in_use(phoenix):
    expected = "LOCAL" if phoenix.api_key else "ANONYMOUS"

    assert data(phoenix.get("/v1/user"))["auth_method"] == expected
