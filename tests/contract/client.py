"""A thin driver for any Phoenix. It returns raw replies, so that tests see the real thing."""

import json
import time
from base64 import b64encode
from dataclasses import dataclass
from secrets import token_hex

import httpx
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue, KeyValueList
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from phoenix_harbor_fakes.phoenix import Profile

START, END = "2026-01-02T03:04:05+00:00", "2026-01-02T03:04:06.500000+00:00"
START_NANOSECONDS = 1_767_323_045 * 10**9
PROTOBUF = {"content-type": "application/x-protobuf"}


def unique(stem="t"):
    return f"{stem}-{token_hex(6)}"


def unknown_id(kind):
    return b64encode(f"{kind}:999999999".encode()).decode()


def data(response):
    assert response.is_success, response.text
    return response.json()["data"]


def said(response):
    return response.status_code, response.text


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "the server never got there"
        time.sleep(0.02)
    return result


def any_value(value):
    match value:
        case None:
            return AnyValue()
        case dict():
            return AnyValue(kvlist_value=KeyValueList(values=key_values(value)))
        case list():
            return AnyValue(array_value=ArrayValue(values=map(any_value, value)))
    kinds = {str: "string", bool: "bool", int: "int", float: "double", bytes: "bytes"}
    return AnyValue(**{f"{kinds[type(value)]}_value": value})


def key_values(attributes):
    return [KeyValue(key=key, value=any_value(value)) for key, value in attributes.items()]


def otlp_span(trace_id, attributes=None, *, span_id=None, parent_id="", second=0, **fields):
    return Span(
        trace_id=bytes.fromhex(trace_id),
        span_id=bytes.fromhex(span_id or token_hex(8)),
        parent_span_id=bytes.fromhex(parent_id),
        start_time_unix_nano=START_NANOSECONDS + second * 10**9,
        end_time_unix_nano=START_NANOSECONDS + second * 10**9 + 1_500_000_000,
        attributes=key_values(attributes or {}),
        **{"name": "span"} | fields,
    )


def otlp_body(project, spans):
    request = ExportTraceServiceRequest()
    group = request.resource_spans.add()
    if project:
        group.resource.attributes.extend(key_values({"openinference.project.name": project}))
    group.scope_spans.add().spans.extend(spans)
    return request.SerializeToString()


def rest_span(trace_id, **fields):
    return {
        "name": "span",
        "context": {"trace_id": trace_id, "span_id": token_hex(8)},
        "span_kind": "CHAIN",
        "start_time": START,
        "end_time": END,
        "status_code": "OK",
    } | fields


@dataclass
class Setup:
    """A dataset with the examples `a` and `b`, and an experiment on it."""

    name: str
    dataset: str
    version: str
    a: str
    b: str
    experiment: str
    project: str


class Phoenix:
    def __init__(self, url, database="sqlite", api_key=None):
        self.url = url
        self.database = database
        self.api_key = api_key
        self.http = httpx.Client(
            base_url=url,
            headers={"authorization": f"Bearer {api_key}"} if api_key else {},
            # Phoenix closes the connection after a 500, without saying so.
            limits=httpx.Limits(max_keepalive_connections=0),
            timeout=120,
            trust_env=False,
        )
        reported = self.get("/arize_phoenix_version").text
        self.version = "15" if reported.startswith("15.") else "newest"
        self.profile = Profile.of(self.version, database)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()

    def get(self, path, **params):
        return self.http.get(path, params=params)

    def post(self, path, body, method="POST", **params):
        # Unlike httpx, the standard library will write NaN and lone surrogates.
        headers = {"content-type": "application/json"}
        return self.http.request(
            method, path, content=json.dumps(body), params=params, headers=headers
        )

    def pages(self, path, **params):
        pages = []
        while True:
            response = self.get(path, **params)
            pages.append(data(response))
            params["cursor"] = response.json()["next_cursor"]
            if params["cursor"] is None:
                return pages

    def graphql(self, query, **variables):
        response = self.post("/graphql", {"query": query, "variables": variables})
        assert response.status_code == 200, response.text
        return response.json()

    def node(self, id_, kind, fields):
        answer = self.graphql(f"query($id:ID!){{node(id:$id){{...on {kind}{{{fields}}}}}}}", id=id_)
        assert "errors" not in answer, answer
        return answer["data"]["node"]

    def upload(self, name, inputs, action="update", **fields):
        """`inputs` maps each example's id to its input."""
        body = {"name": name, "action": action, "inputs": [*inputs.values()]}
        return self.post("/v1/datasets/upload", body | {"example_ids": [*inputs]} | fields, sync=1)

    def examples(self, dataset, **params):
        listed = data(self.get(f"/v1/datasets/{dataset}/examples", **params))["examples"]
        return {example["id"]: example for example in listed}

    def create_experiment(self, dataset, **fields):
        return self.post(f"/v1/datasets/{dataset}/experiments", fields)

    def set_up(self, **experiment_fields):
        name = unique()
        uploaded = data(self.upload(name, {"a": {"q": 1}, "b": {"q": 2}}))
        dataset = uploaded["dataset_id"]
        a, b = (example["node_id"] for example in self.examples(dataset).values())
        made = data(self.create_experiment(dataset, **experiment_fields))
        return Setup(name, dataset, uploaded["version_id"], a, b, made["id"], made["project_name"])

    def run(self, experiment, example, **fields):
        body = {"dataset_example_id": example, "output": "done", "repetition_number": 1}
        body |= {"start_time": START, "end_time": END}
        return self.post(f"/v1/experiments/{experiment}/runs", body | fields)

    def runs(self, experiment):
        return data(self.get(f"/v1/experiments/{experiment}/runs"))

    def evaluate(self, run, name="reward", **fields):
        body = {"experiment_run_id": run, "name": name, "annotator_kind": "CODE"}
        body |= {"start_time": START, "end_time": END, "result": {"score": 1}}
        return self.post("/v1/experiment_evaluations", body | fields)

    def annotations(self, run, fields="name"):
        found = self.node(run, "ExperimentRun", f"annotations{{edges{{node{{{fields}}}}}}}")
        return nodes(found["annotations"])

    def export(self, project, spans, **headers):
        return self.http.post(
            "/v1/traces", content=otlp_body(project, spans), headers=PROTOBUF | headers
        )

    def span_count(self, trace_id):
        query = "query($t:String!){getTraceByOtelId(traceId:$t){numSpans}}"
        trace = self.graphql(query, t=trace_id)["data"]["getTraceByOtelId"]
        return trace and trace["numSpans"]

    def store(self, project, spans):
        """Export, then wait for a marker at the request's end: the spans are stored or lost."""
        marker = token_hex(16)
        group = otlp_body(project, spans) + otlp_body("contract-markers", [otlp_span(marker)])
        assert self.http.post("/v1/traces", content=group, headers=PROTOBUF).status_code == 200
        eventually(lambda: self.span_count(marker))

    def spans(self, project, **params):
        return data(self.get(f"/v1/projects/{project}/spans", **params))


def nodes(connection):
    return [edge["node"] for edge in connection["edges"]]
