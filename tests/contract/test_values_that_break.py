import json
import math
from secrets import token_hex

import pytest

from tests.contract.client import (
    PROTOBUF,
    data,
    eventually,
    otlp_body,
    otlp_span,
    rest_span,
    unique,
)

KIND = "openinference.span.kind"


def nested(depth):
    return json.loads("[" * depth + "1" + "]" * depth)


@pytest.fixture
def run(phoenix, setup):
    return data(phoenix.run(setup.experiment, setup.b))["id"]


def json_writes(phoenix, setup, run, value):
    return [
        phoenix.upload(unique(), {"a": {"v": value}}),
        phoenix.create_experiment(setup.dataset, metadata={"v": value}),
        phoenix.run(setup.experiment, setup.a, output=value),
        phoenix.evaluate(run, metadata={"v": value}),
    ]


def text_writes(phoenix, setup, run, text):
    return [
        phoenix.upload(unique(text), {}),
        phoenix.upload(unique(), {text: {}}),
        phoenix.upload(unique(), {"a": {text: 1}}),
        phoenix.create_experiment(setup.dataset, name=text),
        phoenix.run(setup.experiment, setup.a, repetition_number=2, error=text),
        phoenix.evaluate(run, result={"explanation": text}),
        *json_writes(phoenix, setup, run, text),
    ]


def statuses(responses):
    return [response.status_code for response in responses]


def test_nul(phoenix, setup, run):
    expected = 200 if phoenix.profile.stores_nul else 500

    assert statuses(text_writes(phoenix, setup, run, "a\0b")) == [expected] * 10


def test_a_lone_surrogate(phoenix, setup, run):
    assert statuses(text_writes(phoenix, setup, run, "a\ud800")) == [500] * 10


@pytest.mark.parametrize("value", [2**64, -(2**63) - 1, nested(300)], ids=["high", "low", "deep"])
def test_json_that_the_database_refuses(phoenix, setup, run, value):
    assert statuses(json_writes(phoenix, setup, run, value)) == [500] * 4


def test_nesting_too_deep_to_parse(phoenix):
    body, headers = "[" * 100_000, {"content-type": "application/json"}

    replies = [
        phoenix.http.post(path, content=body, headers=headers)
        for path in ("/v1/datasets/upload", "/v1/experiment_evaluations")
    ]

    assert statuses(replies) == [500, 400]


def test_the_largest_integer_is_kept(phoenix, setup, run):
    assert statuses(json_writes(phoenix, setup, run, 2**64 - 1)) == [200] * 4
    assert phoenix.runs(setup.experiment)[0]["output"] == 2**64 - 1


def test_the_deepest_nesting_that_is_stored(phoenix, run):
    writes = [phoenix.evaluate(run, metadata={"v": nested(depth)}) for depth in (253, 254)]

    assert statuses(writes) == [200, 500]


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_a_non_finite_number_fails_an_example_and_is_null_elsewhere(phoenix, setup, run, value):
    assert statuses(json_writes(phoenix, setup, run, value)) == [500, 200, 200, 200]
    assert phoenix.runs(setup.experiment)[0]["output"] is None
    assert phoenix.annotations(run, "metadata") == [{"metadata": {"v": None}}]


def test_a_schema_error_that_would_echo_nan_is_500(phoenix):
    assert phoenix.post("/v1/experiment_evaluations", {"name": math.nan}).status_code == 500


def test_a_failed_upload_leaves_no_dataset(phoenix):
    name = unique()

    assert phoenix.upload(name, {"good": {}, "bad": {"v": 2**64}}).status_code == 500
    assert data(phoenix.get("/v1/datasets", name=name)) == []


def test_a_repetition_number_beyond_its_column(phoenix, setup):
    limit = 2 ** (phoenix.profile.integer_column_bits - 1)

    writes = [
        phoenix.run(setup.experiment, setup.a, repetition_number=n) for n in (limit - 1, limit)
    ]

    assert statuses(writes) == [200, 500]


def test_scores_that_are_not_finite(phoenix, setup, run):
    for name, score in {"huge": 2**64, "infinite": math.inf, "nan": math.nan}.items():
        assert phoenix.evaluate(run, name, result={"score": score}).status_code == 200

    [row] = phoenix.get(f"/v1/experiments/{setup.experiment}/json").json()

    assert {each["name"]: str(each["score"]) for each in row["annotations"]} == {
        "huge": str(2.0**64),
        "infinite": "inf",
        "nan": "nan" if phoenix.profile.stores_nan_scores else "None",
    }
    assert phoenix.annotations(run, "score") == [{"score": None}] * 2 + [{"score": 2.0**64}]


def test_a_span_that_cannot_be_stored_vanishes_alone(phoenix, project, trace_id):
    tokens = "llm.token_count.prompt"
    sent = {
        "plain": {},
        "nul": {"v": "a\0b"},
        "nul in metadata": {"metadata": json.dumps({"v": "\0"})},
        "surrogate in metadata": {"metadata": json.dumps({"v": "\ud800"})},
        "integer in metadata": {"metadata": json.dumps({"v": 2**64})},
        "deep metadata": {"metadata": json.dumps(nested(300))},
        "bytes": {"v": b"raw"},
        "many tokens": {KIND: "LLM", tokens: 2**31},
        "tool tokens": {KIND: "TOOL", tokens: 2**31},
        "nan": {"v": math.nan, "w": 1},
    }

    phoenix.store(project, [otlp_span(trace_id, each, name=name) for name, each in sent.items()])

    stored = {span["name"]: span["attributes"] for span in phoenix.spans(project)}
    expected = {"plain": {}, "nan": {"w": 1}}
    if phoenix.profile.stores_nul:
        expected |= {"nul": {"v": "a\0b"}, "nul in metadata": {"metadata.v": "\0"}}
    if phoenix.profile.integer_column_bits > 32:
        expected |= {"many tokens": {tokens: 2**31}}
    if phoenix.profile.integer_column_bits > 32 or phoenix.profile.counts_only_llm_tokens:
        expected |= {"tool tokens": {tokens: 2**31}}
    assert stored == expected


def test_a_span_that_vanishes_leaves_no_trace(phoenix, project, trace_id):
    phoenix.store(project, [otlp_span(trace_id, {"v": b"raw"})])

    assert phoenix.span_count(trace_id) is None


def test_a_surrogate_drops_its_json_span_but_fails_a_whole_export(phoenix, project, trace_id):
    spans = [rest_span(trace_id, attributes={"v": "\ud800"}), rest_span(trace_id, name="kept")]
    body = otlp_body(project, [otlp_span(trace_id, name="???")]).replace(b"???", b"\xed\xa0\x80")

    assert phoenix.http.post("/v1/traces", content=body, headers=PROTOBUF).status_code == 422
    assert phoenix.post(f"/v1/projects/{project}/spans", {"data": spans}).status_code == 202
    eventually(lambda: phoenix.span_count(trace_id))
    assert [span["name"] for span in phoenix.spans(project)] == ["kept"]


def test_a_span_that_cannot_be_decoded_takes_the_rest_of_its_request(phoenix, project, trace_id):
    spans = [otlp_span(trace_id), otlp_span(trace_id, {"a.².b": 1}), otlp_span(token_hex(16))]

    assert phoenix.export(project, spans).status_code == 200

    eventually(lambda: phoenix.span_count(trace_id))
    phoenix.store(project, [])
    assert len(phoenix.spans(project)) == 1


def test_a_kind_that_is_no_string_is_stored_and_breaks_the_list(phoenix, project, trace_id):
    phoenix.store(project, [otlp_span(trace_id, {KIND: 7})])

    assert phoenix.span_count(trace_id) == 1
    assert phoenix.get(f"/v1/projects/{project}/spans").status_code == 500


@pytest.mark.slow
def test_twenty_megabytes_are_kept(phoenix, setup, trace_id):
    text = "x" * 20_000_000

    phoenix.run(setup.experiment, setup.a, output=text)
    phoenix.store(setup.project, [otlp_span(trace_id, {"v": text})])

    assert len(phoenix.runs(setup.experiment)[0]["output"]) == len(text)
    assert len(phoenix.spans(setup.project)[0]["attributes"]["v"]) == len(text)
