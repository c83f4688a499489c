import gzip
from secrets import token_hex

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from tests.contract.client import PROTOBUF, data, otlp_body, otlp_span

KIND = "openinference.span.kind"


def test_experiments_runs_and_scores(fake_phoenix, client):
    setup = client.set_up(name="Nightly")
    client.evaluate(data(client.run(setup.experiment, setup.b))["id"], result={"score": 0})
    client.evaluate(data(client.run(setup.experiment, setup.a))["id"], result={"score": 1})
    client.run(setup.experiment, setup.a, repetition_number=2, error="boom")

    [experiment] = fake_phoenix.experiments

    assert experiment.name == "Nightly"
    assert [(run.example_id, run.error, run.scores) for run in experiment.runs] == [
        ("b", None, {"reward": 0}),
        ("a", None, {"reward": 1}),
        ("a", "boom", {}),
    ]
    assert fake_phoenix.scores() == [("a", 1), ("b", 0)]


def test_a_view_is_a_snapshot(fake_phoenix, client):
    setup = client.set_up()
    run = data(client.run(setup.experiment, setup.a))["id"]
    [dataset], [experiment] = fake_phoenix.datasets, fake_phoenix.experiments

    client.upload(setup.name, {"c": {}}, splits=["new"])
    client.evaluate(run)

    assert ([each.id for each in dataset.examples], experiment.runs[0].scores) == (["a", "b"], {})
    [now] = fake_phoenix.datasets
    assert [(each.id, now.splits_of(each)) for each in now.examples] == [("c", {"new"})]


def test_a_span_tree_prints_in_order_of_start(fake_phoenix, client):
    trace_id, root, agent = token_hex(16), token_hex(8), token_hex(8)
    failed = Status(code=Status.STATUS_CODE_ERROR)
    client.export(
        "p",
        [
            otlp_span(trace_id, {KIND: "CHAIN"}, name="verifier", parent_id=root, second=4),
            otlp_span(
                trace_id, {KIND: "TOOL"}, name="ls", parent_id=agent, second=3, status=failed
            ),
            otlp_span(trace_id, {KIND: "LLM"}, name="model", parent_id=agent, second=2),
            otlp_span(trace_id, {KIND: "AGENT"}, name="agent", span_id=agent, parent_id=root),
            otlp_span(
                trace_id, {KIND: "CHAIN", "metadata": '{"k": 1}'}, name="trial", span_id=root
            ),
            otlp_span(trace_id, name="or\nphan", parent_id=token_hex(8), second=5),
        ],
    )

    trace = fake_phoenix.trace(trace_id)

    assert str(trace).splitlines() == [
        "trial [CHAIN]",
        "├── agent [AGENT]",
        "│   ├── model [LLM]",
        "│   └── ls [TOOL] ERROR",
        "└── verifier [CHAIN]",
        r"'or\nphan' [UNKNOWN]",
    ]
    trial = trace.roots[0]
    assert [span.name for span in trace.children(trial)] == ["agent", "verifier"]
    assert (trial.metadata, trial.attributes["metadata.k"]) == ({"k": 1}, 1)
    assert fake_phoenix.traces == [trace]


def test_an_unknown_trace_is_named(fake_phoenix):
    with pytest.raises(LookupError, match="'abc'"):
        fake_phoenix.trace("abc")


def test_the_log_tells_writes_from_reads_and_counts_bytes(fake_phoenix, client):
    plain = otlp_body("p", [otlp_span(token_hex(16), {"text": "x" * 1000})])
    packed = gzip.compress(plain)

    client.http.post("/v1/traces", content=packed, headers=PROTOBUF | {"content-encoding": "gzip"})
    listed = client.get("/v1/projects", limit=1)
    client.span_count("mutation")
    client.graphql('mutation{createDataset(input:{name:"d"}){dataset{id}}}')

    log = fake_phoenix.requests
    assert [each.path for each in log.writes] == ["/v1/traces", "/graphql"]
    assert [(each.path, each.query) for each in log.reads] == [
        ("/v1/projects", "limit=1"),
        ("/graphql", ""),
    ]
    assert log.matching("POST", "/v1/*").request_bytes == len(packed)
    assert log.matching("GET").response_bytes == len(listed.content)
    assert log[0].content == plain


def test_the_log_gives_the_cause_of_a_500(fake_phoenix, client):
    client.upload("d", {"a": {"v": 2**64}})

    assert fake_phoenix.requests[-1].problem == "an integer beyond 64 bits"
